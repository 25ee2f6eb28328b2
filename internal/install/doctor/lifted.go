package doctor

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// checkLifted finds limits that a rule elsewhere takes away, where that is easy to overlook.
func (x *checkup) checkLifted() {
	var readers, cancelled, overridden groups[permissions.Rule]
	for _, team := range x.teams {
		global := x.globalPart(team.Setup)
		for _, name := range team.AgentNames() {
			if x.drifts(name) {
				continue
			}
			if rule, lifts := editsByTopLevel(team, name); lifts {
				readers.add(asWritten(rule), name, rule.Source)
			}
			for _, deny := range x.cancelledFor(team.Setup, name) {
				cancelled.add(asWritten(deny), name, deny.Source)
			}
			for _, pair := range x.overriddenFor(team, global, name) {
				overridden.add(asWritten(pair[0]), name, x.originOfRule(pair[1]))
			}
		}
	}
	for _, rule := range readers.causes {
		x.report(finding.ReaderEdits, rule.Source, "`%s` also holds for %s, which OpenCode otherwise keeps from editing", rule, phrase.List(readers.names[rule]))
	}
	for _, c := range overridden.causes {
		x.report(finding.OverridesGlobal, overridden.first[c], "this overrides your global rule `%s` (%s) for %s", c, x.short(c.Source), phrase.List(overridden.names[c]))
	}
	var byAgents groups[string]
	for _, deny := range cancelled.causes {
		if !x.reportedAt(deny.Source, finding.CeilingCancelled) && overridden.names[deny] == nil {
			byAgents.add(phrase.List(cancelled.names[deny]), "`"+deny.String()+"`", deny.Source)
		}
	}
	for _, agents := range byAgents.causes {
		x.report(finding.CeilingCancelled.WithFix("An agent's rules come after the top-level ones: repeat these at the end of its own."), byAgents.first[agents],
			"a wider allow cancels %s for %s", phrase.List(byAgents.names[agents]), agents)
	}
}

// asWritten is a rule that is the same for both hosts.
func asWritten(rule permissions.Rule) permissions.Rule {
	rule.Action = permissions.Key(rule.Action)
	return rule
}

// editsByTopLevel finds the top-level allow that beats the host's own limit on plan or explore.
func editsByTopLevel(team *reach.Team, name string) (permissions.Rule, bool) {
	agent := team.Agents[name]
	own := slices.DeleteFunc(slices.Clone(agent.Rules), func(r permissions.Rule) bool { return r.Source.File != "" })
	if !agent.Builtin || own.Decide("edit", permissions.Any).Effect != permissions.Deny {
		return permissions.Rule{}, false
	}
	uses, _ := team.Uses(team.Gates(name), reach.TargetOf("edit", "")) // what is undecided is not known to be lifted
	for _, use := range uses {
		if use.Rule.Effect == permissions.Allow && slices.Contains(team.TopLevel, use.Rule) && own.Decide(use.Action, use.Resource).Effect == permissions.Deny {
			return use.Rule, true
		}
	}
	return permissions.Rule{}, false
}

// cancelledFor are the top-level denies that an agent's allow takes away without naming them. To name one is the way to make an exception.
func (x *checkup) cancelledFor(setup *opencode.Setup, name string) (denies permissions.Rules) {
	rules := setup.RulesOf(name)
	for _, deny := range setup.TopLevel {
		if deny.Effect != permissions.Deny || isAboutOurs(deny) || setup.TopLevel.Decide(deny.Action, deny.Resource) != deny {
			continue
		}
		winner := rules.Decide(deny.Action, deny.Resource)
		if winner.Effect == permissions.Allow && winner.Covers(deny) && !deny.Covers(winner) {
			denies = append(denies, deny)
		}
	}
	return denies
}

// isAboutOurs is true of the rules that checkAccess judges.
func isAboutOurs(rule permissions.Rule) bool {
	return slices.ContainsFunc(catalog.Keys(), func(server permissions.Server) bool {
		return strings.HasPrefix(rule.Action, server.Action("")) || strings.Contains(rule.Resource, string(server))
	})
}

// globalPart is what the host makes of the user's global files alone; nil if the project adds nothing to them.
func (x *checkup) globalPart(setup *opencode.Setup) *opencode.Setup {
	places := slices.DeleteFunc(opencode.Places(setup.Host, x.env), func(p opencode.Place) bool { return !x.isGlobal(p.File + p.AgentsIn) })
	loader := opencode.Loader{Files: opencode.Disk{}, Env: &x.env}
	if global := loader.ResolvePlaces(setup.Host, places); len(global.Layers) > 0 && len(global.Layers) < len(setup.Layers) {
		return global
	}
	return nil
}

// overriddenFor pairs each global rule that the user wrote with the looser one that wins over it here.
func (x *checkup) overriddenFor(team *reach.Team, global *opencode.Setup, name string) (pairs [][2]permissions.Rule) {
	if global == nil {
		return nil
	}
	before, after := global.Gates(name), team.Gates(name)
	cases, _ := team.Cases(permissions.Changed(before, after), before, after) // what is undecided is not known to be lifted
	for _, c := range cases {
		limit, winner := c.Winners[0], c.Winners[1]
		if limit.Source.File != "" && winner.Source.File != "" && winner.Effect.Looser(limit.Effect) && !x.isGlobal(winner.Source.File) && !x.wroteGlobally(global, name, limit) {
			pairs = append(pairs, [2]permissions.Rule{limit, winner})
		}
	}
	return pairs
}

// wroteGlobally reports whether a global rule is Pantheon's, which a project's install is meant to replace.
func (x *checkup) wroteGlobally(global *opencode.Setup, name string, rule permissions.Rule) bool {
	return isAboutOurs(rule) || slices.ContainsFunc(x.workspaces, func(w *install.Workspace) bool {
		if !w.Scope.Global {
			return false
		}
		for server := range w.Lock.Servers {
			if rule.Action == permissions.Server(server).Wildcard() {
				return true
			}
		}
		_, managed := w.Lock.Agents[name]
		return managed && !slices.Contains(global.TopLevel, rule)
	})
}
