// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

const longestName = 200

// Nearest returns the candidate closest to name, if one is close enough to be meant.
func Nearest(name string, candidates []string) (string, bool) {
	if name == "" || len(name) > longestName {
		return "", false
	}
	name = strings.ToLower(name)
	best, bestDistance := "", len(name)/3+2
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		d := Distance(name, lower)
		if len(name) > 3 && strings.Contains(lower, name) {
			d = min(d, 2)
		}
		if d < bestDistance && d < len(name) {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// Slip returns the candidate that name differs from by no more than a slip of the fingers, letter case, - and _; else "".
func Slip(name string, candidates []string) string {
	bare := func(text string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(text, "_", ""), "-", ""))
	}
	best, bestDistance := "", 3
	for _, candidate := range candidates {
		if name == "" || len(name) > 2*len(candidate) {
			continue
		}
		if d := Distance(bare(name), bare(candidate)); d < bestDistance && d <= (len(candidate)-1)/3 && (d < 2 || strings.EqualFold(name[:1], candidate[:1])) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Hint is `; did you mean "x"?` to end a message with, or "" when nothing is near.
func Hint(name string, candidates []string) string {
	if nearest, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Distance counts the insertions, deletions, changes and swaps that turn a into b.
func Distance(a, b string) int {
	x, y := []rune(a), []rune(b)
	before, above, row := make([]int, len(y)+1), make([]int, len(y)+1), make([]int, len(y)+1)
	for j := range above {
		above[j] = j
	}
	for i := 1; i <= len(x); i++ {
		row[0] = i
		for j := 1; j <= len(y); j++ {
			change := above[j-1]
			if x[i-1] != y[j-1] {
				change++
			}
			row[j] = min(above[j]+1, row[j-1]+1, change)
			if i > 1 && j > 1 && x[i-1] == y[j-2] && x[i-2] == y[j-1] {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
		before, above, row = above, row, before
	}
	return above[len(y)]
}

// Find returns the place of the item with a name, or -1 and the Hint.
func Find[T any](items []T, name string, nameOf func(T) string) (at int, hint string) {
	names := make([]string, len(items))
	for i, item := range items {
		if names[i] = nameOf(item); names[i] == name {
			return i, ""
		}
	}
	return -1, Hint(name, names)
}
