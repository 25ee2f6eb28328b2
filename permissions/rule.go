// Package permissions turns an agent's allowlist into OpenCode rules and
// evaluates rules as the hosts do: the last match wins, so order is meaning.
// It touches no file, clock or environment.
package permissions

import (
	"fmt"
	"slices"
)

// Effect is what a rule decides.
type Effect string

// The effects, from loosest to strictest.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// Valid reports whether the hosts know the effect.
func (e Effect) Valid() bool { return e == Allow || e == Ask || e == Deny }

// Looser reports whether e permits more than other.
func (e Effect) Looser(other Effect) bool {
	return e == Allow && other != Allow || e == Ask && other == Deny
}

func stricter(a, b Effect) Effect {
	if a.Looser(b) {
		return b
	}
	return a
}

// Any is the pattern that matches everything, and the resource of every MCP call.
const Any = "*"

// Source is where a rule was written. A host's own rule has none.
type Source struct {
	File string
	Line int
}

// Rule gives an effect to the calls whose action and resource match its patterns.
type Rule struct {
	Action   string
	Resource string
	Effect   Effect
	Source   Source
}

// For is the rule that gives e to an action, whatever the resource.
func (e Effect) For(action string) Rule { return Rule{Action: action, Resource: Any, Effect: e} }

// String reads as a config has the rule: `edit: deny`, or `bash "git *": allow`.
func (r Rule) String() string {
	if r.Resource == Any {
		return fmt.Sprintf("%s: %s", r.Action, r.Effect)
	}
	return fmt.Sprintf("%s %q: %s", r.Action, r.Resource, r.Effect)
}

// Matches reports whether the rule applies to a call.
func (r Rule) Matches(action, resource string) bool {
	return Match(r.Action, action) && Match(r.Resource, resource)
}

// Overlaps reports whether some call matches both rules.
func (r Rule) Overlaps(other Rule) bool {
	return overlap(r.Action, other.Action) && overlap(r.Resource, other.Resource)
}

// Covers reports whether r certainly matches every call that other matches.
func (r Rule) Covers(other Rule) bool {
	return covers(r.Action, other.Action) && covers(r.Resource, other.Resource)
}

// Rules are evaluated in order.
type Rules []Rule

// Decide returns the rule that wins for a call. With no match the call is
// allowed, since both hosts start from a rule that allows everything.
func (rules Rules) Decide(action, resource string) Rule {
	for _, rule := range slices.Backward(rules) {
		if rule.Matches(action, resource) {
			return rule
		}
	}
	return Allow.For(Any)
}

// Offers reports whether the model is shown a tool. A tool can be shown and
// still be denied, when the last rule for its action names some resource.
func (rules Rules) Offers(action string) bool {
	for _, rule := range slices.Backward(rules) {
		if Match(rule.Action, action) {
			return rule.Effect != Deny || rule.Resource != Any
		}
	}
	return true
}

func (r Rule) patterns() [2]string { return [2]string{r.Action, r.Resource} }

// unique drops each rule that a later one with the same patterns hides.
func (rules Rules) unique() Rules {
	last := make(map[[2]string]int, len(rules))
	for i, rule := range rules {
		last[rule.patterns()] = i
	}
	kept := slices.Grow(Rules(nil), len(last))
	for i, rule := range rules {
		if last[rule.patterns()] == i {
			kept = append(kept, rule)
		}
	}
	return kept
}

// Same reports whether two rules say the same, wherever they are written.
func (r Rule) Same(other Rule) bool {
	r.Source = other.Source
	return r == other
}

// Without returns the rules that others do not have.
func (rules Rules) Without(others Rules) Rules {
	have := make(map[Rule]bool, len(others))
	for _, other := range others {
		other.Source = Source{}
		have[other] = true
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool {
		rule.Source = Source{}
		return have[rule]
	})
}
