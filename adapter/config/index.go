package config

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var namespaceGlob = regexp.MustCompile(`^[a-z0-9*?-]{1,63}$`)

// index finds the entry that a name means in a namespace.
type index struct {
	exact map[scopedName]match
	globs map[string][]*Metric
}

type scopedName struct{ namespace, name string }

// match is an entry, and another that it ties with, if any.
type match struct{ metric, rival *Metric }

func (m *match) add(metric *Metric) {
	if m.metric == nil {
		m.metric = metric
	} else if m.metric != metric {
		m.rival = metric
	}
}

func newIndex(metrics []*Metric) (index, []Problem) {
	ix := index{exact: make(map[scopedName]match, len(metrics)), globs: map[string][]*Metric{}}
	var ties []Problem
	for _, metric := range metrics {
		name := strings.ToLower(metric.Name)
		var tied []Problem
		for _, namespace := range metric.Namespaces {
			if isGlob(namespace) {
				tied = append(tied, globTies(metric, namespace, ix.globs[name])...)
				continue
			}
			found := ix.exact[scopedName{namespace, name}]
			found.add(metric)
			ix.exact[scopedName{namespace, name}] = found
			if found.rival == metric {
				tied = append(tied, tie(found.metric, metric, "namespace "+namespace))
			}
		}
		if slices.ContainsFunc(metric.Namespaces, isGlob) {
			ix.globs[name] = append(ix.globs[name], metric)
		}
		if len(tied) > 0 && metric.Invalid == nil {
			ties = append(ties, tied[0])
		}
	}
	return ix, ties
}

// globTies compares a glob with those of earlier entries of the same name. It looks only so far
// back, to keep loading linear; Lookup finds every tie.
func globTies(metric *Metric, glob string, earlier []*Metric) []Problem {
	budget := 100
	for _, other := range slices.Backward(earlier) {
		for _, otherGlob := range other.Namespaces {
			if budget--; budget < 0 {
				return nil
			}
			if other.Invalid == nil && isGlob(otherGlob) && overlap(glob, otherGlob) {
				return []Problem{tie(other, metric, fmt.Sprintf("namespaces that match both %s and %s", otherGlob, glob))}
			}
		}
	}
	return nil
}

func tie(first, second *Metric, where string) Problem {
	return Problem{
		File: second.File, Line: second.Line,
		What: fmt.Sprintf("metric %q: %s:%d has the same name in %s", second.Name, first.File, first.Line, where),
		Fix:  "Rename one, or give them different namespaces. An exact namespace beats a glob.",
	}
}

// Lookup returns the entry that a name means in a namespace, and the problem that keeps it from
// being served there. Both are nil when there is no such entry.
func (c *Config) Lookup(namespace, name string) (*Metric, *Problem) {
	name = strings.ToLower(name)
	found, ok := c.index.exact[scopedName{namespace, name}]
	if !ok {
		for _, metric := range c.index.globs[name] {
			if metric.ReadableIn(namespace) {
				found.add(metric)
			}
		}
		if problem := c.mentioned[name]; problem != nil && found.metric != nil {
			return found.metric, problem
		}
	}
	switch {
	case found.metric == nil:
		return nil, nil
	case found.rival == nil || found.metric.Invalid != nil:
		return found.metric, found.metric.Invalid
	case found.rival.Invalid != nil:
		return found.rival, found.rival.Invalid
	}
	return found.metric, new(tie(found.metric, found.rival, "namespace "+namespace))
}

// ReadableIn reports whether the metric's namespaces include the given one.
func (m *Metric) ReadableIn(namespace string) bool {
	return slices.ContainsFunc(m.Namespaces, func(glob string) bool {
		matched, _ := path.Match(glob, namespace)
		return matched
	})
}

func isGlob(namespace string) bool {
	return strings.ContainsAny(namespace, "*?")
}

// overlap reports whether some name matches both globs.
func overlap(a, b string) bool {
	// reached[i][j]: some text is matched by both a[:i] and b[:j].
	var reached [65][65]bool
	reached[0][0] = true
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			if !reached[i][j] {
				continue
			}
			if i < len(a) && a[i] == '*' || j < len(b) && b[j] == '*' {
				reached[i+1][j], reached[i][j+1] = true, true
			} else if i < len(a) && j < len(b) && (a[i] == b[j] || a[i] == '?' || b[j] == '?') {
				reached[i+1][j+1] = true
			}
		}
	}
	return reached[len(a)][len(b)]
}
