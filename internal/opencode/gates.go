package opencode

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// Gates are what a call of the agent must pass: its rules, and the host's policies.
// For a name that is not defined, they are those of a new agent.
func (s *Setup) Gates(name string) permissions.Gates {
	if agent := s.Agents[name]; agent != nil && s.Agents[agent.RunsAs] != nil {
		name = agent.RunsAs
	}
	rules := s.RulesOf(name)
	for i, rule := range slices.Backward(rules) {
		if len(s.references) > 0 && rule == permissions.Ask.For(action.Outside) {
			rules = slices.Concat(rules[:i+1], s.references, rules[i+1:])
			break
		}
	}
	return permissions.Gates{rules, s.Policies}
}

// Delegated are the Gates of an agent that another has handed work to.
func (s *Setup) Delegated(name string) permissions.Gates {
	return append(s.Gates(name), generationOf(s.Host).losses(s, s.RulesOf(name)))
}

// TakesWork reports whether the host lets an agent be delegated to.
func (s *Setup) TakesWork(name string) bool {
	agent := s.Agents[name]
	return agent != nil && (agent.Mode != "primary" || generationOf(s.Host).callsPrimaries)
}

// Has reports whether the host ever asks the rules about one of the actions of package action.
func (s *Setup) Has(a action.Action) bool { return !a.Is(generationOf(s.Host).lacks | action.Idle) }

// OneResource matches the one resource of a tool, which is a star. permissions.Cases gives it as that.
const OneResource = "?"

// OwnCalls allows each call that the host can make to an action of its own, and denies the other calls to those names.
func (s *Setup) OwnCalls() (rules permissions.Rules) {
	for _, a := range action.All() {
		own := s.Host.Action(a.Key)
		for _, name := range append([]string{a.Key, a.V2}, a.Aliases...) {
			if name != "" && (name != own || !s.Has(a)) {
				rules = append(rules, permissions.Deny.For(name))
			}
		}
		switch {
		case !s.Has(a):
		case a.Is(action.Whole):
			rules = append(rules, permissions.Rule{Action: own, Resource: OneResource, Effect: permissions.Allow})
		case a.Key == action.Shell:
			// A command is trimmed.
			rules = append(rules, permissions.Allow.For(own),
				permissions.Rule{Action: own, Resource: "* ", Effect: permissions.Deny}, permissions.Rule{Action: own, Resource: " *", Effect: permissions.Deny})
		default:
			rules = append(rules, permissions.Allow.For(own))
		}
	}
	return rules
}

// onActions are the rules that say what one on ACTION:RESOURCE says: one for each place at which the colon can stand.
func onActions(policy permissions.Rule) (rules permissions.Rules) {
	pattern := policy.Resource
	for i, symbol := range pattern {
		switch symbol {
		case ':', '?':
			policy.Action, policy.Resource = pattern[:i], pattern[i+1:]
		case '*':
			policy.Action, policy.Resource = pattern[:i+1], pattern[i:]
		default:
			continue
		}
		if policy.Action != "" && policy.Resource != "" && !strings.ContainsAny(policy.Action, ": ") {
			rules = append(rules, policy)
		}
	}
	return rules
}
