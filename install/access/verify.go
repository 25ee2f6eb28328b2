package access

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/permissions"
)

// Verdict is how the table stood up to a real host.
type Verdict struct {
	Agents, Cells int
	// Skipped are the servers that were not started, since they are not Pantheon's.
	Skipped  []string
	Findings []finding.Finding
}

// Verify starts the host against a scripted model, and compares what each agent is offered with the table.
func Verify(ctx context.Context, env paths.Env, binary hostrun.Binary) (_ Verdict, err error) {
	setups, problems := Resolve(env, binary.Host)
	setup := setups[0]
	if finding.Has(problems, finding.Error) {
		return Verdict{Findings: problems}, nil
	}
	// Whatever any layer names is switched off, lest the host take up an entry that we think it drops.
	others := map[string]bool{}
	for _, layer := range setup.Layers {
		for _, entry := range opencode.Entries(layer.Config) {
			if !IsOurs(setup.Servers[entry.Key()].Entry) {
				others[entry.Key()] = true
			}
		}
	}
	off := slices.Sorted(maps.Keys(others))
	probe, err := hostrun.StartProbe(ctx, binary, env, off...)
	if err != nil {
		return Verdict{}, err
	}
	defer func() { err = errors.Join(err, probe.Close()) }()
	verdict, err := Compare(ctx, probe, setup)
	verdict.Skipped = slices.DeleteFunc(off, func(name string) bool { return !Runs(setup, name) })
	verdict.Findings = append(problems, verdict.Findings...)
	return verdict, err
}

// comparison holds a setup against the running host that it describes.
type comparison struct {
	Verdict
	setup   *opencode.Setup
	team    *reach.Team
	probe   *hostrun.Probe
	servers []Server
}

// Compare is Verify on a host that is running already.
func Compare(ctx context.Context, probe *hostrun.Probe, setup *opencode.Setup) (Verdict, error) {
	loaded, err := probe.Agents(ctx)
	if err != nil {
		return Verdict{}, err
	}
	states, err := probe.MCPServers(ctx)
	if err != nil {
		return Verdict{}, err
	}
	c := &comparison{setup: setup, team: reach.New(setup), probe: probe}
	c.chooseServers(states)
	rules := c.matchAgents(loaded)
	names := slices.Sorted(maps.Keys(rules))
	var offers map[string]hostrun.Offer
	if probe.Mute {
		c.report(finding.NoProvider, permissions.Source{}, "the config allows no provider, so the host's rules were compared, but not what it offers to a model")
	} else if offers, err = probe.Offers(ctx, "", names...); err != nil {
		return Verdict{}, err
	}
	for _, name := range names {
		c.compareAgent(name, rules[name], offers[name])
		c.compareActions(name, rules[name], offers[name])
	}
	return c.Verdict, nil
}

func (c *comparison) report(kind finding.Kind, source permissions.Source, format string, args ...any) {
	c.Findings = append(c.Findings, kind.Atf(source.File, source.Line, format, args...))
}

const unseenLayer = "A plugin or a remote config may have changed it; if you have none, please report this."

func (c *comparison) chooseServers(states []hostrun.MCPServer) {
	for _, server := range Servers([]*opencode.Setup{c.setup}) {
		entry := c.setup.Servers[string(server.Name)]
		if !IsOurs(entry.Entry) || !server.Runs {
			continue
		}
		state := hostrun.MCPServer{Status: "missing"}
		if at := slices.IndexFunc(states, func(s hostrun.MCPServer) bool { return s.Name == string(server.Name) }); at >= 0 {
			state = states[at]
		}
		if state.Status == "connected" {
			c.servers = append(c.servers, server)
			continue
		}
		said, _ := redact.Text(state.Error)
		c.report(finding.ServerFailed.WithFix("Run `pantheon doctor`."), entry.Sources[len(entry.Sources)-1],
			"the host has %s as %s, so its tools could not be compared: %s", server.Name, state.Status, said)
	}
	if len(c.servers) == 0 && len(c.Findings) == 0 {
		c.report(finding.NotInstalled.WithSeverity(finding.Error).WithFix("Run `pantheon install`."), permissions.Source{}, "none of Pantheon's servers runs here, so only the host's own actions were compared")
	}
}

// matchAgents gives the host's rules for each agent that both sides have.
func (c *comparison) matchAgents(loaded []hostrun.Agent) map[string]permissions.Rules {
	rules := map[string]permissions.Rules{}
	for _, agent := range loaded {
		switch known := c.setup.Agents[agent.Name]; {
		case known == nil:
			c.report(finding.HostDiffers.WithFix(unseenLayer), permissions.Source{}, "the host has an agent %s that no file here defines", agent.Name)
		case !known.Internal:
			rules[agent.Name] = agent.Rules
		}
	}
	for _, name := range c.setup.AgentNames() {
		if _, has := rules[name]; !has {
			c.report(finding.HostDiffers.WithFix(unseenLayer), permissions.Source{}, "the host lacks the agent %s", name)
		}
	}
	return rules
}

func (c *comparison) compareAgent(name string, hostRules permissions.Rules, offer hostrun.Offer) {
	c.Agents++
	rules := c.setup.RulesOf(name)
	for _, server := range c.servers {
		offered := offer.MCP[string(server.Name)]
		for _, tool := range server.Tools {
			c.Cells++
			call := opencode.ToolCall(server.Name, tool).On(c.setup.Host)
			shown := permissions.Gates{rules, c.setup.Policies}.Decide(call.Action, call.Resource)
			// An offer does not tell ask from allow; the host's own list of rules does.
			got := permissions.Gates{hostRules, c.setup.Policies}.Decide(call.Action, call.Resource).Effect
			if listed := slices.Contains(offered, tool); tool != ReadResource && !listed && !c.probe.Mute {
				got = permissions.Deny
			} else if listed && got == permissions.Deny && !rules.Offers(server.Name.Action(tool)) {
				got = "an offer"
			}
			if got != shown.Effect {
				c.report(finding.HostDiffers.WithFix(unseenLayer), shown.Source, "%s has %s for %s on the host, but %s in the table", name, got, server.callName(tool), shown.Effect)
			}
		}
		if unknown := slices.DeleteFunc(slices.Clone(offered), func(t string) bool { return slices.Contains(server.Tools, t) }); len(unknown) > 0 {
			c.report(finding.HostDiffers.WithFix("Run `pantheon doctor`: the entry may start another version."), permissions.Source{},
				"%s is offered %s, which %s does not have in this version", name, phrase.List(unknown), server.Name)
		}
	}
}

// compareActions holds the host's list of rules against ours for every call of its own actions, and its offer against both.
func (c *comparison) compareActions(name string, hostRules permissions.Rules, offer hostrun.Offer) {
	rules := c.setup.Gates(name)[0]
	if c.setup.Agents[name].RunsAs != "" {
		rules = c.setup.RulesOf(name)
	}
	hostRules = slices.DeleteFunc(slices.Clone(hostRules), func(r permissions.Rule) bool { return !slices.ContainsFunc(rules, r.Same) && c.probe.IsOwnFolder(r) })
	for _, a := range action.All() {
		if !c.setup.Has(a) {
			continue
		}
		c.Cells++
		own := c.setup.Host.Action(a.Key)
		cases, err := c.team.Cases(permissions.Matching(own, permissions.Any), permissions.Gates{rules}, permissions.Gates{hostRules})
		if err != nil {
			c.report(finding.AccessUndecided, permissions.Source{}, "cannot compare %s's rules for %s: %v", name, a.Key, err)
		}
		if at := slices.IndexFunc(cases, func(k permissions.Case) bool { return k.Winners[0].Effect != k.Winners[1].Effect }); at >= 0 {
			shown, got := cases[at].Winners[0], cases[at].Winners[1]
			c.report(finding.HostDiffers.WithFix(unseenLayer), shown.Source, "%s has %s for %s on the host, but %s in the table",
				name, got.Effect, reach.Describe(opencode.Call{Action: own, Resource: cases[at].Resource}), shown.Effect)
		} else if a.Is(action.Powerful) && !c.probe.Mute {
			// Whether the other tools are offered also hangs on the model and on switches.
			use, _ := c.team.Loosest(permissions.Gates{rules, c.setup.Policies}, reach.TargetOf(a.Key, ""))
			if listed := slices.Contains(offer.Host, own); listed && !rules.Offers(own) {
				c.report(finding.HostDiffers.WithFix(unseenLayer), use.Rule.Source, "%s is offered %s on the host, but has deny in the table", name, a.Key)
			} else if !listed && use.Rule.Effect != permissions.Deny {
				c.report(finding.HostDiffers.WithFix(unseenLayer), use.Rule.Source, "%s is not offered %s on the host, but has %s in the table", name, a.Key, use.Rule.Effect)
			}
		}
	}
}
