package opencode

import (
	"slices"

	"github.com/pantheon/pantheon/permissions"
)

// IgnoringCase ends what is said of a host on Windows alone.
const IgnoringCase = "on Windows, which ignores case"

// OnWindows is the setup as a host there has it: it matches rules without regard to case.
// That holds for Winner, Cases, Decide and Hold.
func (s *Setup) OnWindows() *Setup {
	windows := *s
	windows.Caseless = true
	return &windows
}

// HasCapitals reports whether a name or a file's rule has a capital letter. Without one, Windows decides as other systems do.
func (s *Setup) HasCapitals() bool {
	for name, agent := range s.Agents {
		if permissions.Fold(name) != name || HasCapitals(agent.Rules) {
			return true
		}
	}
	for name := range s.Servers {
		if permissions.Fold(name) != name {
			return true
		}
	}
	return HasCapitals(s.TopLevel, s.Policies)
}

// HasCapitals reports whether one of the rules that are written in a file has a capital letter.
func HasCapitals(lists ...permissions.Rules) bool {
	capital := func(rule permissions.Rule) bool { return rule.Source.File != "" && rule.Folded() != rule }
	return slices.ContainsFunc(lists, func(rules permissions.Rules) bool { return slices.ContainsFunc(rules, capital) })
}

// Winner is the rule that decides a call, which is in the host's words.
func (s *Setup) Winner(gates permissions.Gates, c Call) permissions.Rule {
	if !s.Caseless {
		return gates.Decide(c.Action, c.Resource)
	}
	return asWritten(folded(gates).Decide(permissions.Fold(c.Action), permissions.Fold(c.Resource)), gates)
}

// Cases is permissions.Cases, as the host matches.
func (s *Setup) Cases(within permissions.Calls, gates ...permissions.Gates) ([]permissions.Case, error) {
	if !s.Caseless {
		return permissions.Cases(within, gates...)
	}
	all := make([]permissions.Gates, len(gates))
	for i, g := range gates {
		all[i] = folded(g)
	}
	cases, err := permissions.Cases(folded(within), all...)
	for _, c := range cases {
		for i, winner := range c.Winners {
			c.Winners[i] = asWritten(winner, gates[i])
		}
	}
	return cases, err
}

func folded[Lists ~[]permissions.Rules](lists Lists) Lists {
	lists = slices.Clone(lists)
	for i, rules := range lists {
		lists[i] = rules.Folded()
	}
	return lists
}

func asWritten(winner permissions.Rule, gates permissions.Gates) permissions.Rule {
	for _, rules := range gates {
		for _, rule := range slices.Backward(rules) {
			if rule.Source == winner.Source && rule.Folded() == winner {
				return rule
			}
		}
	}
	return winner
}
