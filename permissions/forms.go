package permissions

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/opencode/action"
)

// Host is a major version of OpenCode.
type Host int

// V1 reads `permission` objects. V2 reads those and `permissions` arrays.
const (
	V1 Host = 1
	V2 Host = 2
)

func (h Host) String() string { return fmt.Sprintf("OpenCode %d", int(h)) }

// Action is the action that the host means by a key of a `permission` object.
func (h Host) Action(key string) string {
	if h == V1 {
		return key
	}
	known := action.Find(key)
	return cmp.Or(known.V2, known.Key)
}

// Key is the key of a `permission` object that gives a V2 action to both hosts.
func Key(name string) string {
	if known := action.Find(name); known.V2 == name {
		return known.Key
	}
	return name
}

// Renamed returns the rules with each action passed through rename, such as V2.Action or Key.
func (rules Rules) Renamed(rename func(string) string) Rules {
	renamed := slices.Clone(rules)
	for i := range renamed {
		renamed[i].Action = rename(renamed[i].Action)
	}
	return renamed
}

// Object groups rules by action, as a `permission` object must, in an order that
// keeps every decision. exact is false when no order is known to: a repeated
// action is entangled with a pattern that overlaps it only in part.
func (rules Rules) Object() (groups []Rules, exact bool) {
	places := map[string]int{}
	for _, rule := range rules {
		place, seen := places[rule.Action]
		if !seen {
			places[rule.Action] = len(groups)
			groups = append(groups, Rules{rule})
			continue
		}
		conflicts := func(later Rule) bool { return later.Effect != rule.Effect && later.Overlaps(rule) }
		for _, later := range groups[place+1:] {
			if slices.ContainsFunc(later, conflicts) {
				return rules.restated()
			}
		}
		groups[place] = append(groups[place], rule)
	}
	for i, group := range groups {
		if len(group) > 1 {
			groups[i] = group.unique()
		}
	}
	return groups, true
}

// restated puts wide actions first, and repeats under each action the later rules that cover it.
func (rules Rules) restated() (groups []Rules, exact bool) {
	exact = true
	done := map[string]bool{}
	for i, first := range rules {
		if done[first.Action] {
			continue
		}
		done[first.Action] = true
		var group Rules
		for _, rule := range rules[i:] {
			if covers(rule.Action, first.Action) {
				rule.Action = first.Action
				group = append(group, rule)
			} else if !covers(first.Action, rule.Action) && overlap(first.Action, rule.Action) {
				exact = false
			}
		}
		narrower := slices.IndexFunc(groups, func(g Rules) bool { return covers(first.Action, g[0].Action) })
		if narrower < 0 {
			narrower = len(groups)
		}
		groups = slices.Insert(groups, narrower, group.unique())
	}
	return groups, exact
}
