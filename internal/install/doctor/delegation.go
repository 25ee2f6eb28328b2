package doctor

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// checkDelegation matters because a subagent does not inherit its parent's denies.
func (x *checkup) checkDelegation(managed []*install.Agent) {
	var gaps, unruled groups[string]
	denied, doers := map[string][]string{}, map[string][]string{}
	for _, team := range x.teams {
		for _, name := range team.AgentNames() {
			agent, at := team.Agents[name], slices.IndexFunc(managed, func(a *install.Agent) bool { return a.Name == name })
			// A subagent hands nothing on, unless the depth allows it.
			if agent.Sources == nil || x.drifts(name) || agent.Mode == "subagent" && team.Depth < 2 && at < 0 {
				continue
			}
			source := agent.Sources[len(agent.Sources)-1]
			if at >= 0 && managed[at].File != "" {
				source = place{File: managed[at].File}
			}
			for _, route := range team.Routes(name) {
				// Whoever names an agent in a rule means to hand it work.
				if len(route.Hops) > 1 || x.reportedIn(source.File) && source.Line == 0 || at < 0 && route.Hops[0].Resource == route.Doer() || isRuled(team, route.Doer(), managed) {
					continue
				}
				if gained := gotRound(team, name, route); gained != nil {
					gaps.add("", name, source)
					denied[name], doers[name] = append(denied[name], gained...), append(doers[name], route.Doer())
				} else if at >= 0 && !team.Agents[route.Doer()].Builtin {
					unruled.add(route.Doer(), name, source)
				}
			}
		}
	}
	const fix = `Limit its "task" rule to the agents that it needs, or give those rules of their own.`
	if names := gaps.names[""]; names != nil {
		first, others := names[0], slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == names[0] })
		reach.SortByWeight(denied[first])
		message := first + " is denied " + phrase.List(denied[first]) + ", but can hand work to " + phrase.List(doers[first]) + ", with no rules against that"
		if len(others) > 0 {
			message += "; so can " + phrase.List(others)
		}
		x.report(finding.DelegatesUnruled.WithSeverity(finding.Warning).WithFix(fix), gaps.first[""], "%s", message)
	}
	for _, doer := range unruled.causes {
		x.report(finding.DelegatesUnruled.WithFix(fix), unruled.first[doer], "%s can hand work to %s, with no rules", phrase.List(unruled.names[doer]), doer)
	}
}

// isRuled is true of an agent whose rules someone has chosen. The host's explore and its helpers are such.
func isRuled(team *reach.Team, name string, managed []*install.Agent) bool {
	agent := team.Agents[name]
	return name == "explore" || agent.Internal || slices.ContainsFunc(managed, func(a *install.Agent) bool { return a.Name == name }) ||
		slices.ContainsFunc(agent.Rules, func(r permissions.Rule) bool { return r.Source.File != "" && !slices.Contains(team.TopLevel, r) })
}

// gotRound names the powerful actions and servers' tools that a file denies to the agent, and not to the end of the route.
func gotRound(team *reach.Team, name string, route reach.Route) (names []string) {
	if !slices.ContainsFunc(team.RulesOf(name), func(r permissions.Rule) bool {
		return r.Effect == permissions.Deny && r.Source.File != "" && permissions.Key(r.Action) != action.Delegate && !slices.Contains(team.TopLevel, r)
	}) {
		return nil
	}
	uses, _ := team.Beyond(name, route) // what is undecided is not known to be got round
	for _, use := range uses {
		own := team.Gates(name).Decide(use.Action, use.Resource)
		if own.Effect != permissions.Deny || own.Source.File == "" {
			continue
		}
		if known := action.Find(use.Action); known.Is(action.Powerful) {
			names = append(names, reach.Describe(opencode.Call{Action: known.Key, Resource: own.Resource}))
		}
		for server := range team.Servers {
			if team.Runs(server) && strings.HasPrefix(use.Action, permissions.Server(server).Action("")) {
				names = append(names, "tools of "+server)
			}
		}
	}
	return names
}
