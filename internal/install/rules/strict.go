package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// anyServer matches the tools of every server, known here or not, since each has an underscore after the server's name.
const anyServer = "*_*"

// strictly surrounds an agent's rules for its servers with those that close all others.
func (e *edit) strictly(b *block, agent *roster.Agent, granted, own permissions.Rules, user []permissions.Rules) permissions.Rules {
	spared := slices.Concat(hostsOwn(own, user[0]), declaredResources(agent, own, user))
	if !b.form.Keyed {
		return slices.Concat(permissions.Rules{permissions.Deny.For(anyServer)}, spared, granted)
	}
	spared = spared.Renamed(secondKey)
	granted = slices.DeleteFunc(granted, func(r permissions.Rule) bool { return r.Resource != permissions.Any }) // spared has the resources
	if e.Scope.Global {
		return slices.Concat(permissions.Rules{permissions.Deny.For(anyServer)}, spared, granted)
	}
	// OpenCode 1 leaves a key where a global config has it, so only keys of their own are sure to come last.
	var again permissions.Rules
	for _, rule := range granted {
		if rule.Effect != permissions.Deny || slices.ContainsFunc(again, rule.Overlaps) {
			again = append(again, rule)
		}
	}
	return slices.Concat(granted, permissions.Rules{permissions.Deny.For(secondKey(anyServer))}, spared, again.Renamed(secondKey))
}

// hostsOwn restates the host's actions that anyServer would catch too: the two that it asks about, and those that the agent's file names.
func hostsOwn(own, user permissions.Rules) (rules permissions.Rules) {
	for _, a := range action.All() {
		asks := a.Key == action.Outside || a.Key == "doom_loop"
		if !strings.Contains(a.Key, "_") || a.Key == action.ReadResource || a.Key == action.ListResources ||
			!asks && !slices.ContainsFunc(own, func(r permissions.Rule) bool { return r.Action == a.Key && r.Effect != permissions.Deny }) {
			continue
		}
		restated := permissions.Rules{permissions.Ask.For(a.Key)}
		for _, rule := range policy.InAnyHome(slices.Concat(user, own)) {
			if !permissions.Match(rule.Action, a.Key) {
				continue
			}
			if rule.Action = a.Key; rule.Resource == permissions.Any {
				restated = nil
			}
			restated = append(slices.DeleteFunc(restated, func(r permissions.Rule) bool { return r.Resource == rule.Resource }), bare(rule))
		}
		rules = append(rules, restated...)
	}
	return rules
}

// declaredResources close the resources of every server, but of those that the agent has whole.
func declaredResources(agent *roster.Agent, own permissions.Rules, user []permissions.Rules) (rules permissions.Rules) {
	for i, closed := range permissions.Server(permissions.Any).ResourceRules() {
		var open permissions.Rules
		for _, grant := range agent.Allowlist {
			if allow := grant.Server.ResourceRules()[i]; grant.All {
				allow.Effect = permissions.Allow
				open = append(open, allow)
			}
		}
		open, _ = under(open, append(slices.Clone(user), own)...)
		// A limit that is restated may be wider than this action.
		open = slices.DeleteFunc(open, func(r permissions.Rule) bool { return r.Action != closed.Action })
		rules = append(append(rules, closed), open...)
	}
	return rules
}

// findUndeclared reports the rule that opens a server which a strict agent does not name.
func (c *comparison) findUndeclared(setup *opencode.Setup, agent *roster.Agent, name string) {
	servers := append([]string{"any-other-server"}, slices.Sorted(maps.Keys(setup.Servers))...)
	for _, server := range servers {
		_, named := agent.Allowlist.Of(permissions.Server(server))
		if winner := setup.Decide(name, permissions.Server(server), permissions.Any); !named && winner.Effect != permissions.Deny {
			c.exceeds.add(winner, agent.Name, server)
		}
	}
}

// OthersOpen says which servers, beyond the five, agents can use without naming them.
func OthersOpen(agents []*roster.Summary, setups opencode.Table) []finding.Finding {
	var open, users []string
	for _, team := range reach.Teams(setups...) {
		for _, name := range slices.Sorted(maps.Keys(team.Servers)) {
			if _, ours := catalog.Find(name); ours || !team.Runs(name) {
				continue
			}
			server := permissions.Server(name)
			for _, agent := range agents {
				if _, declared := agent.Allowlist.Of(server); declared || !agent.Managed || team.Agents[agent.Name] == nil {
					continue
				}
				gates := team.Gates(agent.Name)
				isOpen := gates.Decide(server.Wildcard(), permissions.Any).Effect != permissions.Deny
				if !isOpen {
					use, err := team.Loosest(gates, reach.TargetOf(server.Wildcard(), ""))
					isOpen = err != nil || use.Rule.Effect != permissions.Deny
				}
				if isOpen {
					open, users = append(open, name), append(users, agent.Name)
				}
			}
		}
	}
	if open == nil {
		return nil
	}
	return []finding.Finding{finding.OthersOpen.Newf("%s can use %s without naming that in %s", phrase.List(users), phrase.List(open), allowlist.Key)}
}
