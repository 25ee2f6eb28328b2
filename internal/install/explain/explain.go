// Package explain answers people's questions about a team on this machine: why a call is
// decided as it is, who may make it, and what an agent holds. It only asks package reach.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Question names a call as people do. With no Resource, it is any.
type Question struct {
	Agent, Tool, Resource string
	Delegated             bool
}

// Answer is one host's. Its Check is the one of the Checks that decides.
type Answer struct {
	Host permissions.Host
	reach.Check
	Checks []reach.Check
	// NearMiss names a rule that seems to be meant for the call, and Edit says how to turn the decision round.
	NearMiss, Edit string
}

// Ask decides a call on each host that has the agent.
func Ask(ctx context.Context, env paths.Env, setups opencode.Table, q Question) (answers []Answer, _ error) {
	if err := RequireAgent(setups, q.Agent); err != nil {
		return nil, err
	}
	call, err := FindCall(setups, q.Tool, q.Resource)
	if err != nil {
		return nil, err
	}
	site, declared := opencode.SiteOf(env), declaration(env, q.Agent)
	for _, setup := range setups.Having(q.Agent) {
		team := reach.New(setup)
		unread := team.LoadSaved(ctx, site)
		checks, err := team.Judge(site, reach.Attempt{Agent: q.Agent, Delegated: q.Delegated, Target: call.Target})
		if err != nil {
			return nil, err
		}
		a := Answer{Host: setup.Host, Check: reach.Strictest(checks), Checks: checks}
		if saved := slices.IndexFunc(checks, func(c reach.Check) bool { return team.Saved(c.Rule) }); saved >= 0 && a.Rule.Effect == permissions.Allow {
			a.Check = checks[saved]
		}
		if a.Remark == "" {
			a.Remark, a.Edit = call.remark(team, q.Agent, a.Check), call.edit(env, setup, q.Agent, declared, a.Check)
		}
		if unread != nil && a.Rule.Effect == permissions.Ask {
			a.Remark = strings.TrimSpace(a.Remark + " A saved “always” may lift that: " + unread.Error() + ".")
		}
		for _, c := range append([]reach.Check{a.Check}, checks...) {
			a.NearMiss = cmp.Or(a.NearMiss, nearMiss(env, team.Gates(q.Agent)[0], c, call.Resource))
		}
		answers = append(answers, a)
	}
	return answers, nil
}

// RequireAgent refuses a name that none of the hosts has.
func RequireAgent(setups opencode.Table, name string) error {
	names := setups.Agents()
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("there is no agent %q%s", name, cmp.Or(suggest.Hint(name, names), "; there are "+phrase.List(names)))
}

// Call is a Tool of a Server, or with no Server an action of the host's or a plugin's.
type Call struct {
	reach.Target
	Server permissions.Server
	Tool   string
}

// FindCall takes a tool with or without its server, pantheon-resources, an action by either host's name, or a pattern of those.
func FindCall(setups opencode.Table, name, resource string) (Call, error) {
	c := Call{Target: reach.TargetOf(name, resource)}
	known := append(action.Keys(func(action.Action) bool { return true }), string(catalog.Resources))
	if name == string(catalog.Resources) {
		return Call{c.Target, catalog.Resources, opencode.ReadResource}, nil
	}
	for _, setup := range setups {
		for _, server := range catalog.Servers() {
			for _, tool := range server.ToolNames(setup.Toolset) {
				key := permissions.Server(server.Key())
				if known = append(known, tool, key.Action(tool)); c.Action == key.Action(tool) {
					c.Server, c.Tool = key, tool
				}
			}
		}
		for other := range setup.Servers {
			_, ours := catalog.Find(other)
			if tool, below := strings.CutPrefix(name, permissions.Server(other).Action("")); below && !ours && tool != "" && setup.Runs(other) && len(other) > len(c.Server) {
				c.Server, c.Tool = permissions.Server(other), tool
			}
		}
		// A plugin's tool is known only by a rule that names it.
		for _, agent := range setup.Agents {
			for _, rule := range agent.Rules {
				if rule.Source.File != "" && !strings.HasPrefix(rule.Action, "pantheon") {
					known = append(known, strings.TrimSuffix(rule.Action, " *"))
				}
			}
		}
	}
	switch {
	case c.Server != "" && c.Resource != permissions.Any:
		return c, fmt.Errorf("%s is a server's tool, and rules cannot tell its calls apart; leave out %q", name, resource)
	case c.Server == "" && !slices.Contains(known, c.Action) && !strings.ContainsAny(name, "*?"):
		slices.Sort(known)
		return c, fmt.Errorf("there is no tool or action %q%s", name, suggest.Hint(name, slices.Compact(known)))
	}
	return c, nil
}

func (c Call) remark(team *reach.Team, agent string, check reach.Check) string {
	excepts := func(rule permissions.Rule) bool {
		return rule.Resource != permissions.Any && rule.Effect != check.Rule.Effect && permissions.Match(rule.Action, check.Action)
	}
	switch known := action.Find(c.Action); {
	case c.Server != "" && !team.Runs(string(c.Server)):
		return string(c.Server) + " is switched off or has no entry, so no agent gets its tools now."
	case c.Server != "":
	case known.Traits != 0 && !team.Has(known):
		return team.Host.String() + " never asks its rules about " + c.Action + "."
	case c.Resource == permissions.Any && slices.ContainsFunc(slices.Concat(team.Gates(agent)...), excepts):
		return "Some resources are decided otherwise; name one to see it."
	}
	return ""
}
