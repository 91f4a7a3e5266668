package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// What a broken entry or file would have meant still matters: where it overrides a name, another
// entry's number must not stand in for it.

// guessScope finds the name and the namespaces that an invalid entry was meant for, also under
// mistyped keys. Namespaces that are given but can't be read could be any.
func (m *metricEntry) guessScope() {
	quiet := entry{file: m.file}
	for _, p := range pairsOf(m.node) {
		switch key := Nearest(p.name(), slices.Values([]string{"name", "namespaces"}), 1); {
		case len(key) == 0:
		case key[0] == "name" && m.Name == "":
			quiet.decode(p.value, reflect.ValueOf(&m.Name).Elem(), "", "")
		case key[0] == "namespaces":
			before := len(quiet.problems)
			if m.Namespaces = quiet.list(p.value, "", ""); len(quiet.problems) > before {
				m.Namespaces = []string{"*"}
			}
		}
	}
}

// setAside gives the file's problem to all its entries. With a section in doubt, a name could be
// bound to another file's source or identity.
func (f *parsedFile) setAside(problem *Problem) {
	f.defaults.inherited = problem
	for _, source := range f.sources {
		source.inherited = problem
	}
	for _, identity := range f.identities {
		identity.inherited = problem
	}
}

var nameKey = regexp.MustCompile(`(?i)\bname["']?\s*:\s*["']?([^\s,}"']+)`)

// mentionedNames lists, in lower case, what may be the names of metrics that didn't load.
func (f *parsedFile) mentionedNames() []string {
	if len(f.metrics) > 0 {
		return nil
	}
	var names []string
	for _, match := range nameKey.FindAllSubmatch(f.Data, -1) {
		names = append(names, strings.ToLower(string(match[1])))
	}
	return names
}
