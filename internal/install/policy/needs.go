package policy

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/permissions"
)

// Needs are the rules that must follow an agent's for its own calls to keep the policy, in the words
// of each of the teams' hosts. They loosen nothing. Whom it may call is left to its author.
func (p *Policy) Needs(teams []*reach.Team, agent string) permissions.Rules {
	var asks, denies permissions.Rules
	for _, rule := range p.Rules {
		if !rule.Binds(agent) || !rule.openTo(teams, agent) {
			continue
		}
		for _, wanted := range rule.on(teams) {
			if wanted.Effect == permissions.Deny {
				denies = append(denies, wanted)
				continue
			}
			capped := permissions.Rules{wanted}
			for _, team := range teams {
				if slices.Contains(rule.on([]*reach.Team{team}), wanted) {
					capped, _ = capped.Under(InAnyHome(team.Gates(agent)[0]))
				}
			}
			asks = append(asks, capped...)
		}
	}
	return append(asks, denies...)
}

// NeedsAtTop are the denies that bind every agent. At the top level they also reach those that another layer defines.
func (p *Policy) NeedsAtTop(teams []*reach.Team) (denies permissions.Rules) {
	for _, rule := range p.Rules {
		isOpen := func(agent string) bool { return rule.openTo(teams, agent) }
		if rule.Kind == Never && rule.Agents == nil && rule.Except == nil && isOpen("") &&
			slices.ContainsFunc(teams, func(t *reach.Team) bool { return slices.ContainsFunc(t.Actors(), isOpen) }) {
			denies = append(denies, rule.on(teams)...)
		}
	}
	return denies
}

// openTo reports whether the agent's own calls breach a rule that a deny or an ask can mend, or may.
func (r Rule) openTo(teams []*reach.Team, agent string) bool {
	return r.Kind != NeverTogether && slices.ContainsFunc(teams, func(team *reach.Team) bool {
		if _, acts := slices.BinarySearch(team.Actors(), agent); !acts && agent != "" {
			return false
		}
		use, err := team.Loosest(team.Gates(agent), r.Targets[0])
		return err != nil || use.Rule.Effect.Looser(r.limit())
	})
}

func (r Rule) on(teams []*reach.Team) (rules permissions.Rules) {
	for _, team := range teams {
		rules = append(rules, r.Targets[0].On(team.Host, r.limit()).Without(rules)...)
	}
	return rules
}

// anyHome widens a pattern below the home folder to every home.
// That is another folder on each machine, and OpenCode 2 expands ~ under some keys only.
func anyHome(pattern string) string {
	for _, home := range []string{"~/", "$HOME/"} {
		if rest, below := strings.CutPrefix(pattern, home); below {
			return "*/" + rest
		}
	}
	return pattern
}

// InAnyHome widens the denies so.
func InAnyHome(rules permissions.Rules) permissions.Rules {
	rules = slices.Clone(rules)
	for i, rule := range rules {
		if rule.Effect == permissions.Deny {
			rules[i].Resource = anyHome(rule.Resource)
		}
	}
	return rules
}
