package rules

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// writePolicy ends each block with what the scope's policy still needs, once all else is written.
func (e *edit) writePolicy(form *opencode.Form) error {
	p, err := policy.Load(e.Plan, e.Scope.Root)
	if err != nil || len(p.Rules) == 0 {
		return err
	}
	top, teams := e.topBlock(form), e.teams()
	forAll := p.NeedsAtTop(reading(teams, top.form))
	if err := e.writeLimits(top, forAll); err != nil {
		return err
	}
	// Each agent gets them too, since its rules in a global config would come after the top level.
	var names []string
	for _, team := range teams {
		names = append(names, team.Actors()...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// A block under a name that one host lacks would be a new agent there.
		if slices.ContainsFunc(teams, func(t *reach.Team) bool { return t.Agents[name] == nil }) {
			continue
		}
		blocks, err := e.targets(name, form)
		if err != nil {
			return err
		}
		for _, b := range blocks {
			limits := append(p.Needs(reading(teams, b.form), name), keptHidden(reading(teams, b.form), name, forAll)...)
			if err := e.writeLimits(b, limits); err != nil {
				return err
			}
		}
	}
	return nil
}

// teams are what the hosts make of the scope's files as they stand.
func (e *edit) teams() (teams []*reach.Team) {
	for _, setup := range e.ceiling().setups() {
		setup.Toolset = e.Choices().Toolset
		teams = append(teams, reach.New(setup))
	}
	return teams
}

func reading(teams []*reach.Team, form *opencode.Form) []*reach.Team {
	return slices.DeleteFunc(slices.Clone(teams), func(t *reach.Team) bool { return !form.ReadBy(t.Host) })
}

// keptHidden restates a host's own deny of a whole tool, which a later rule with a pattern would show to the agent again.
func keptHidden(teams []*reach.Team, agent string, forAll permissions.Rules) (denies permissions.Rules) {
	for _, team := range teams {
		rules := team.RulesOf(agent)
		for _, rule := range forAll {
			isHosts := rules.Decide(rule.Action, permissions.Any).Source.File == "" && team.Host.Action(permissions.Key(rule.Action)) == rule.Action
			if isHosts && rule.Resource != permissions.Any && !rules.Offers(rule.Action) && !team.Agents[agent].Internal {
				denies = append(denies, permissions.Deny.For(rule.Action))
			}
		}
	}
	return denies
}

// writeLimits gives the rules keys of their own in an object. Under the plain key, OpenCode 1 would put them
// in the place of a global config's rule, and a "task" key would let a delegated agent hand work on.
func (e *edit) writeLimits(b *block, rules permissions.Rules) error {
	if len(rules) == 0 {
		return nil
	}
	node, err := b.config.Container(b.form.Kind, b.keys...)
	if err != nil {
		return err
	}
	for _, unit := range e.unitsOfLimits(b, rules) {
		if b.form.Keyed {
			unit = unit.Renamed(secondKey)
		}
		taken := slices.DeleteFunc(b.withAction(unit[0].Action), func(it *jsonc.Item) bool { return b.leaving[it] || !b.form.Keyed })
		if len(taken) == 0 {
			node.Append(b.form.Item(unit))
		} else if unit, err = b.extend(taken[len(taken)-1], unit); err != nil {
			return err
		}
		b.now.Policy, e.forPolicy = append(b.now.Policy, unit...), append(e.forPolicy, unit...)
	}
	return nil
}

// unitsOfLimits denies in place of asking where an object cannot keep the order, as when patterns of actions cross.
func (e *edit) unitsOfLimits(b *block, limits permissions.Rules) []permissions.Rules {
	var rules permissions.Rules
	for _, rule := range limits.Renamed(firstKey) {
		rules = append(slices.DeleteFunc(rules, rule.Covers), bare(rule))
	}
	units, exact := b.form.Units(rules)
	if exact {
		return units
	}
	e.Report(finding.RulesInexact.At(b.config.Path, 0, "the policy's asks for "+b.agent()+" cannot be kept in order in a `permission` object, so they are denies").
		WithFix("Name narrower actions in the policy's ask_first rules.").About(b.agent()))
	for i := range rules {
		rules[i].Effect = permissions.Deny
	}
	return b.units(rules)
}

// secondKey names the same action as firstKey, since a final " *" is optional in a pattern.
func secondKey(action string) string { return firstKey(action) + " *" }
func firstKey(action string) string  { return strings.TrimSuffix(action, " *") }

// extend adds to a key that is taken the patterns that it lacks, and returns those.
func (b *block) extend(it *jsonc.Item, unit permissions.Rules) (added permissions.Rules, _ error) {
	if !slices.ContainsFunc(b.rulesOf(it), func(r permissions.Rule) bool { return r.Effect != permissions.Deny }) {
		b.node().Append(b.node().Detach(it))
	}
	patterns, err := b.config.Container(jsonc.Object, append(slices.Clone(b.keys), it.Key())...)
	if err != nil {
		return nil, err
	}
	// An ask must not lift a deny that stays before it.
	unit, _ = unit.Under(b.rulesOf(it))
	for _, rule := range unit {
		switch member := patterns.Member(rule.Resource); {
		case member == nil:
			patterns.Append(jsonc.Member(rule.Resource, jsonc.NewString(string(rule.Effect))))
			added = append(added, rule)
		case member.Value.Text() == string(permissions.Deny):
			patterns.Append(patterns.Detach(member))
		}
	}
	return added, nil
}

// removePolicy also takes out a rule that was loosened under the policy's own key.
func (b *block) removePolicy() {
	for _, rule := range slices.Backward(b.was.Policy) {
		isOurs := func(r permissions.Rule) bool {
			return r.Resource == rule.Resource && (r.Effect == rule.Effect || b.form.Keyed && r.Effect.Looser(rule.Effect))
		}
		for _, it := range slices.Backward(b.withAction(rule.Action)) {
			if slices.ContainsFunc(b.rulesOf(it), isOurs) {
				b.removeRule(it, rule)
				break
			}
		}
	}
}
