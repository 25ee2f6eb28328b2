package rules

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// comparison gathers where the hosts will do other than what was written.
type comparison struct {
	*Written
	exceeds, short, open causes
	revived              []finding.Finding
}

// Compare reports each place where a setup leaves an agent's access other than declared:
// a rule in a file that we may not rewrite, or in another layer.
func (w *Written) Compare(agents []*roster.Agent, setups []*opencode.Setup) []finding.Finding {
	c := &comparison{Written: w}
	for _, setup := range setups {
		c.compare(agents, setup)
	}
	short := c.short.findings(finding.AccessShort, "the rule %s keeps %s from %s, against "+allowlist.Key)
	found := slices.Concat(c.revived, c.beyond(""), short, c.opened(""))
	return w.withWindows(found, agents, setups)
}

func (c *comparison) beyond(where string) []finding.Finding {
	return c.exceeds.findings(finding.AccessExceeds, "the rule %s gives %s to %s, beyond "+allowlist.Key+where)
}

func (c *comparison) opened(where string) []finding.Finding {
	return c.open.findings(finding.AccessOpen, "the rule %s opens %s to %s, with no "+allowlist.Key+where)
}

func (c *comparison) compare(agents []*roster.Agent, setup *opencode.Setup) {
	managed := map[string]bool{}
	for _, agent := range agents {
		for _, name := range agent.Names(opencode.FormOf(setup.Host)) {
			managed[name] = true
			switch known := setup.Agents[name]; {
			case known == nil, setup.Caseless && !opencode.HasCapitals(setup.Gates(name)...):
			case agent.Disabled && setup.Host == permissions.V2 && len(known.Sources) > 0:
				c.revived = append(c.revived, finding.AgentRevived.At(known.Sources[len(known.Sources)-1].File, 0,
					"the config switches "+name+" off, but OpenCode 2 brings it back from this file, without the config's rules for it").About(name))
			default:
				c.compareAgent(setup, agent, name)
			}
		}
	}
	for _, name := range setup.AgentNames() {
		if !managed[name] {
			c.findOpen(setup, name, permissions.Deny, c.state.ClosedServers())
			c.findOpen(setup, name, permissions.Ask, c.state.Added(permissions.Ask))
		}
	}
}

// findOpen passes over a rule that names the server: that is the user's grant, or another scope's.
func (c *comparison) findOpen(setup *opencode.Setup, agent string, wanted permissions.Effect, servers []permissions.Server) {
	for _, server := range servers {
		if winner := setup.Decide(agent, server, permissions.Any); winner.Effect.Looser(wanted) && winner.Source.File != "" && !about([]permissions.Server{server})(winner) {
			c.open.add(winner, agent, string(server))
		}
	}
}

func (c *comparison) compareAgent(setup *opencode.Setup, agent *roster.Agent, name string) {
	if c.state.Settings.Strict {
		c.findUndeclared(setup, agent, name)
	}
	holding := setup.Hold(name, c.granted[agent.Name])
	for _, grant := range grantsOf(c.state, agent) {
		tools := append([]string{permissions.Any}, grant.Tools...)
		if server, ours := catalog.Find(string(grant.Server)); ours {
			tools = server.ToolNames(c.state.Choices().Toolset)
		} else if setup.Caseless {
			tools = append(tools, respelt(setup.RulesOf(name), grant.Server)...)
		}
		for _, found := range holding.Mismatches(grant.Server, tools) {
			call := string(grant.Server)
			if len(tools) > 0 {
				call = catalog.CallText(permissions.Allow.For(opencode.ToolCall(grant.Server, found.Tool).Action))
			}
			if found.Got.Effect.Looser(found.Wanted) {
				c.exceeds.add(found.Got, agent.Name, call)
			} else if !slices.ContainsFunc(c.forPolicy, found.Got.Same) {
				c.short.add(found.Got, agent.Name, call)
			}
		}
	}
}

// Overridden are the user's global rules that a project's rules override.
func (w *Written) Overridden(state *owned.State) []finding.Finding {
	global, err := undo(state, nil)
	if err != nil {
		return nil
	}
	blocks := global.existing("")
	for _, agent := range w.agents {
		blocks = append(blocks, global.existing(agent.Name)...)
	}
	for _, b := range blocks {
		b.dropGenerated(catalog.Keys())
	}
	limits, asked := global.ceiling(), w.state.Added(permissions.Ask)
	var overridden causes
	check := func(agent, shown string, rules permissions.Rules) {
		_, lowered := under(rules, withIntended(limits.rules(agent, opencode.ObjectForm), slices.Concat(catalog.Keys(), asked))...)
		for _, lowering := range lowered {
			overridden.add(lowering.By, shown, catalog.CallText(lowering.Wanted))
		}
	}
	check("", "every agent", wildcards(permissions.Ask, asked))
	for _, agent := range w.agents {
		if agent.Managed {
			check(agent.Name, agent.Name, slices.Concat(agent.Own, w.granted[agent.Name]))
		}
	}
	return overridden.findings(finding.OverridesGlobal, "this project overrides your global rule %s on %s for %s")
}
