package permissions

import (
	"slices"
	"strings"
)

// Index decides many calls by one long list, in a time that does not grow with the actions that it names.
type Index struct {
	rules Rules
	// byStart has the rules' places by the text that their action starts with, before any wildcard.
	byStart map[string][]int
	// lengths are those of the keys of byStart, ascending.
	lengths []int
}

// Index is for a list that no longer changes.
func (rules Rules) Index() Index {
	index := Index{rules: rules, byStart: make(map[string][]int, len(rules))}
	for i, rule := range rules {
		start := strings.TrimSuffix(slashed(rule.Action), " *")
		if at := strings.IndexAny(start, "*?"); at >= 0 {
			start = start[:at]
		}
		index.byStart[start] = append(index.byStart[start], i)
		if at, known := slices.BinarySearch(index.lengths, len(start)); !known {
			index.lengths = slices.Insert(index.lengths, at, len(start))
		}
	}
	return index
}

// Decide is Rules.Decide.
func (x Index) Decide(action, resource string) Rule {
	last, name := -1, slashed(action)
	for _, end := range x.lengths {
		if end > len(name) {
			break
		}
		for _, at := range slices.Backward(x.byStart[name[:end]]) {
			if at > last && x.rules[at].Matches(action, resource) {
				last = at
			}
		}
	}
	if last < 0 {
		return Rules(nil).Decide(action, resource)
	}
	return x.rules[last]
}
