package config

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to limit candidates that word could be a slip for, nearest first.
func Nearest(word string, candidates iter.Seq[string], limit int) []string {
	if len(word) > maxNameBytes {
		return nil
	}
	type match struct {
		name     string
		distance int
	}
	word = strings.ToLower(word)
	allowed := min(1+len(word)/4, 4)
	var matches []match
	for name := range candidates {
		if max(len(name)-len(word), len(word)-len(name)) > allowed {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(name)); distance <= allowed {
			matches = append(matches, match{name, distance})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, m := range slices.Compact(matches) {
		if len(names) < limit {
			names = append(names, m.name)
		}
	}
	return names
}
