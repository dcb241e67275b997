// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to three candidates that resemble name, the closest first.
func Nearest(name string, candidates []string) []string {
	name = strings.ToLower(name)
	distance := func(candidate string) int { return levenshtein.ComputeDistance(name, strings.ToLower(candidate)) }
	near := slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		contained := len(name) > 2 && strings.Contains(strings.ToLower(candidate), name)
		return !contained && distance(candidate) > max(2, len(name)/4)
	})
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return near[:min(3, len(near))]
}
