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
}

// Index is for a list that no longer changes.
func (rules Rules) Index() Index {
	index := Index{rules, make(map[string][]int, len(rules))}
	for i, rule := range rules {
		start := strings.TrimSuffix(slashed(rule.Action), " *")
		if at := strings.IndexAny(start, "*?"); at >= 0 {
			start = start[:at]
		}
		index.byStart[start] = append(index.byStart[start], i)
	}
	return index
}

// For is the rules whose action matches, in their order.
func (x Index) For(action string) (rules Rules) {
	var places []int
	for end, name := 0, slashed(action); end <= len(name); end++ {
		places = append(places, x.byStart[name[:end]]...)
	}
	slices.Sort(places)
	for _, at := range places {
		if Match(x.rules[at].Action, action) {
			rules = append(rules, x.rules[at])
		}
	}
	return rules
}
