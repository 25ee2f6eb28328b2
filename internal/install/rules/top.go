package rules

import (
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

func wildcards(effect permissions.Effect, servers []permissions.Server) (rules permissions.Rules) {
	for _, server := range servers {
		rules = append(rules, effect.For(server.Wildcard()))
	}
	return rules
}

func (e *edit) topBlock(form *opencode.Form) *block {
	// OpenCode 2 reads a list after an object, so ours must follow the user's there.
	if e.Main.Root().Get(opencode.ListForm.RulesKey).Len() > 0 {
		form = opencode.ListForm
	}
	return e.block(e.Main, form.RulesKey)
}

func (e *edit) writeTopLevel(form *opencode.Form, limits ceiling) error {
	b, asked := e.topBlock(form), e.Added(permissions.Ask)
	asks, _ := under(wildcards(permissions.Ask, asked), withIntended(limits.rules("", b.form), asked)...)
	denies := wildcards(permissions.Deny, e.ClosedServers())
	for _, rule := range b.staying() {
		hidden := slices.ContainsFunc(denies, func(deny permissions.Rule) bool {
			return deny.Covers(rule) && !b.wrote(deny)
		})
		if hidden && rule.Effect == permissions.Allow {
			e.Report(finding.TopLevelClosed.At(rule.Source.File, rule.Source.Line, "your rule "+quoted(rule)+" no longer opens that to every agent").About(rule.Action))
		}
	}
	return b.write(nil, append(asks, denies...))
}

// wrote reports whether the block had that rule of ours, in force, when the run began.
func (b *block) wrote(rule permissions.Rule) bool {
	return slices.ContainsFunc(b.was.Servers, rule.Same) && b.rulesIn(b.before).Give(rule)
}

// explore is the one agent that the hosts deny everything.
const explore = "explore"

// writeUnmanaged gives the agents without mcp_tools what they were granted of added servers.
func (e *edit) writeUnmanaged(form *opencode.Form, limits ceiling) error {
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
			granted := e.grantRules(name, grants, withIntended(limits.rules(name, b.form), serversOf(grants)))
			// As own rules the denies stand first, so that the user can still open a tool to it.
			if err := b.write(denies, granted); err != nil {
				return err
			}
		}
	}
	return nil
}

// keptClosed keeps a top-level ask from opening a server to explore.
func (e *edit) keptClosed(agent string, limits ceiling) permissions.Rules {
	if agent != explore || limits.v2.Agents[explore] == nil {
		return nil
	}
	return slices.DeleteFunc(wildcards(permissions.Deny, e.Added(permissions.Ask)), func(deny permissions.Rule) bool {
		return limits.v2.RulesOf(explore).Decide(deny.Action, permissions.Any).Effect != permissions.Deny
	})
}

// ClosesServers reports whether the main config's top level denies all five.
func ClosesServers(state *owned.State) bool {
	return len(wildcards(permissions.Deny, catalog.Keys()).Without(newBlock(state.Main, state.Form().RulesKey).staying())) == 0
}
