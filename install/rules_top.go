package install

import (
	"maps"
	"slices"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// ourServers are the five, by their names in a config.
func ourServers() []permissions.Server { return slices.Clone(serverKeys()) }

var serverKeys = sync.OnceValue(func() (names []permissions.Server) {
	for _, server := range catalog() {
		names = append(names, permissions.Server(server.Key()))
	}
	return names
})

var catalog = sync.OnceValue(servers.Catalog)

// added are the recorded servers with that default.
func (w *Workspace) added(effect permissions.Effect) (names []permissions.Server) {
	for _, name := range slices.Sorted(maps.Keys(w.Lock.Servers)) {
		if w.Lock.Servers[name].Default == effect {
			names = append(names, permissions.Server(name))
		}
	}
	return names
}

// closedServers are those that only an agent's own rule opens.
func (w *Workspace) closedServers() (names []permissions.Server) {
	if choices := w.Lock.Choices; choices != nil {
		names = slices.DeleteFunc(ourServers(), func(s permissions.Server) bool { return slices.Contains(choices.Foreign, string(s)) })
	}
	return append(names, w.added(permissions.Deny)...)
}

func wildcards(effect permissions.Effect, servers []permissions.Server) (rules permissions.Rules) {
	for _, server := range servers {
		rules = append(rules, effect.For(server.Wildcard()))
	}
	return rules
}

func (e *ruleEdit) writeTopLevel(form permissions.Host, limits ceiling) error {
	asked := e.added(permissions.Ask)
	asks, _ := under(wildcards(permissions.Ask, asked), withIntended(limits.rules("", form), asked)...)
	denies := wildcards(permissions.Deny, e.closedServers())
	b := e.block(e.main, ruleKeys[form])
	for _, rule := range b.staying() {
		hidden := slices.ContainsFunc(denies, func(deny permissions.Rule) bool {
			return deny.Covers(rule) && !b.wrote(deny)
		})
		if hidden && rule.Effect == permissions.Allow {
			e.Report(finding.TopLevelClosed.At(rule.Source.File, rule.Source.Line, "your rule "+quoted(rule)+" no longer opens that to every agent"))
		}
	}
	return b.write(nil, append(asks, denies...))
}

// wrote reports whether the block had that rule of ours, in force, when the run began.
func (b *block) wrote(rule permissions.Rule) bool {
	return len(without(permissions.Rules{rule}, permissions.Rules(b.was.Servers))) == 0 && closes(b.rulesIn(b.before), rule)
}

// explore is the one agent that the hosts deny everything.
const explore = "explore"

// writeUnmanaged gives the agents without mcp_tools what they were granted of added servers.
func (e *ruleEdit) writeUnmanaged(form permissions.Host, limits ceiling) error {
	names := slices.AppendSeq([]string{explore}, maps.Keys(e.Lock.Grants))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		denies, grants := e.keptClosed(name, limits), e.Lock.Grants[name]
		if _, managed := e.Lock.Agents[name]; managed || len(denies)+len(grants) == 0 {
			continue
		}
		blocks, err := e.targets(name, form)
		if err != nil {
			return err
		}
		for _, b := range blocks {
			granted := e.grantRules(&Agent{Name: name}, grants, withIntended(limits.rules(name, b.form()), serversOf(grants)))
			// As own rules the denies stand first, so that the user can still open a tool to it.
			if err := b.write(b.withoutTheirKeys(denies), granted); err != nil {
				return err
			}
		}
	}
	return nil
}

// keptClosed keeps a top-level ask from opening a server to explore.
func (e *ruleEdit) keptClosed(agent string, limits ceiling) permissions.Rules {
	if agent != explore || limits.v2.Agents[explore] == nil {
		return nil
	}
	return slices.DeleteFunc(wildcards(permissions.Deny, e.added(permissions.Ask)), func(deny permissions.Rule) bool {
		return limits.v2.RulesOf(explore).Decide(deny.Action, permissions.Any).Effect != permissions.Deny
	})
}
