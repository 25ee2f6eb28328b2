package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Loosening is a rule of an earlier policy that no longer holds.
type Loosening struct {
	Rule
	// Freed are the agents that it no longer holds for; none when that is all of them.
	Freed []string
}

func (l Loosening) String() string {
	return strings.TrimSuffix("the policy's rule “"+l.Name+"” is gone or looser for "+phrase.List(l.Freed), " for ")
}

// Loosened finds each rule of an earlier policy that this one does not imply, for the agents
// that there are now and for any that is added later. renamed gives an agent's earlier name.
func (p *Policy) Loosened(earlier *Policy, agents []string, renamed map[string]string) (found []Loosening) {
	const later = ""
	formerly := func(agent string) string { return cmp.Or(renamed[agent], agent) }
	for _, old := range earlier.Rules {
		// A rule that lets another doer do it demands less of everyone.
		asStrict := slices.DeleteFunc(slices.Clone(p.Rules), func(r Rule) bool {
			return slices.ContainsFunc(r.Except, func(doer string) bool {
				return !slices.Contains(old.Except, formerly(doer))
			})
		})
		// Only a rule that binds by name, or takes two calls, counts what others do; for any other, the excepted agent alone is freed.
		if old.Agents == nil && old.Kind != NeverTogether {
			asStrict = p.Rules
		}
		var freed []string
		implied := map[string]bool{} // by which rules bind
		for _, agent := range append(slices.Clone(agents), later) {
			var binding []Rule
			key := make([]byte, len(asStrict))
			for i, rule := range asStrict {
				if rule.Binds(agent) {
					binding, key[i] = append(binding, rule), 1
				}
			}
			if _, known := implied[string(key)]; !known {
				implied[string(key)] = implies(binding, old)
			}
			if old.Binds(formerly(agent)) && !implied[string(key)] {
				freed = append(freed, cmp.Or(agent, "agents that are added later"))
			}
		}
		if freed == nil {
			continue
		}
		if !slices.ContainsFunc(agents, func(agent string) bool { return old.Binds(formerly(agent)) && !slices.Contains(freed, agent) }) && len(freed) > 1 {
			freed = nil
		}
		found = append(found, Loosening{old, freed})
	}
	return found
}

func implies(rules []Rule, old Rule) bool {
	var forbidden []reach.Target
	for _, rule := range rules {
		if rule.Kind != NeverTogether && !rule.limit().Looser(old.limit()) {
			forbidden = append(forbidden, rule.Targets...)
		}
	}
	return slices.ContainsFunc(old.Targets, func(target reach.Target) bool { return covered(target, forbidden...) }) ||
		old.Kind == NeverTogether && slices.ContainsFunc(rules, func(rule Rule) bool {
			return rule.Kind == NeverTogether && !slices.ContainsFunc(rule.Targets, func(wide reach.Target) bool {
				return !slices.ContainsFunc(old.Targets, func(narrow reach.Target) bool { return covered(narrow, wide) })
			})
		})
}

// covered is false when that is undecided.
func covered(target reach.Target, by ...reach.Target) bool {
	if slices.Contains(by, target) {
		return true
	}
	return !slices.ContainsFunc(opencode.Hosts(), func(host permissions.Host) bool {
		rest := target.On(host, permissions.Allow)
		for _, other := range by {
			rest = append(rest, other.On(host, permissions.Deny)...)
		}
		cases, err := permissions.Cases(permissions.Calls{rest})
		return err != nil || len(cases) > 0
	})
}

// Limit is the first rule by which the agent may not make a call with that effect; nil for none.
func (p *Policy) Limit(host permissions.Host, agent string, call opencode.Call, effect permissions.Effect) *Rule {
	for i, rule := range p.Rules {
		matches := func(r permissions.Rule) bool { return r.Matches(call.Action, call.Resource) }
		if rule.Kind != NeverTogether && rule.Binds(agent) && effect.Looser(rule.limit()) && slices.ContainsFunc(rule.Targets[0].On(host, effect), matches) {
			return &p.Rules[i]
		}
	}
	return nil
}
