package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// edit says how to turn the decision round.
func (c Call) edit(env paths.Env, setup *opencode.Setup, agent string, declared *roster.Agent, e reach.Check) string {
	wanted := permissions.Allow
	if e.Rule.Effect == permissions.Allow {
		wanted = permissions.Deny
	}
	goal, place := "To "+string(wanted)+" it, ", finding.Place(env.Short(e.Rule.Source.File), e.Rule.Source.Line)
	for _, scope := range scopes(env) {
		if p, err := policy.Load(opencode.Disk{}, scope.Root); err == nil && wanted == permissions.Allow {
			if rule := p.Limit(setup.Host, agent, e.Call, wanted); rule != nil {
				return "The policy's rule “" + rule.Name + "” (" + finding.Place(env.Short(p.File), rule.Line) + ") does not let " + agent + " do that freely."
			}
		}
	}
	if declared != nil && c.Server != "" {
		grant, named := declared.Allowlist.Of(c.Server)
		_, ours := catalog.Find(string(c.Server))
		switch listed := declared.Allowlist.Allows(c.Server, c.Tool); {
		case listed != (wanted == permissions.Allow):
			return goal + c.allowlistEdit(env, declared, grant, listed)
		case listed && e.Rule.Action == e.Action:
			return "mcp_tools has it. " + goal + "set the rule at " + place + " to allow. If `pantheon install` puts that back, lift the rule of yours that it names."
		case listed:
			return "mcp_tools has it. " + goal + "run `pantheon install`, and lift any rule of yours that it names as a limit."
		case ours || named:
			return "mcp_tools lacks it. " + goal + "run `pantheon install`, and remove the rule at " + place + " if it stays."
		}
	}
	rule := permissions.Rule{Action: e.Action, Resource: e.Resource, Effect: wanted}
	// Install would take a looser rule out of the config again.
	if declared != nil && slices.ContainsFunc(declared.Own.Renamed(setup.Host.Action), e.Rule.Same) {
		rule.Action = permissions.Key(rule.Action)
		change := "make `" + rule.String() + "` the last rule under permission in "
		if declared.File == "" {
			return goal + "run `pantheon agents eject " + agent + "`, " + change + "its file, and run `pantheon install`."
		}
		return goal + change + env.Short(declared.File) + ", and run `pantheon install`."
	}
	own := e.Rule.Source.File != "" && !slices.Contains(setup.TopLevel, e.Rule)
	if own && e.Rule.Action == rule.Action && e.Rule.Resource == rule.Resource {
		return goal + "change the rule at " + place + " to " + string(wanted) + "."
	}
	text := opencode.ListForm.Item(permissions.Rules{rule}).Value.JSON()
	if !slices.ContainsFunc(setup.Layers, func(l opencode.Layer) bool { return len(opencode.V2RuleKeys(l.Config)) > 0 }) {
		// An object has one key for an action, so a second one would replace the rules under the first.
		if own && e.Rule.Action == rule.Action {
			return goal + fmt.Sprintf("put %q: %q last in the object of %q, after its rule %q: %q at %s.",
				rule.Resource, wanted, permissions.Key(rule.Action), e.Rule.Resource, e.Rule.Effect, place)
		}
		rule.Action = permissions.Key(rule.Action)
		member := opencode.ObjectForm.Item(permissions.Rules{rule})
		text = fmt.Sprintf("%q: %s", member.Key(), member.Value.JSON())
	}
	if own {
		return goal + "add " + text + " after the rule at " + place + "."
	}
	return goal + "add " + text + " as the last of " + agent + "'s own rules."
}

func (c Call) allowlistEdit(env paths.Env, agent *roster.Agent, grant permissions.Grant, listed bool) string {
	if what := strings.TrimSuffix(string(c.Server)+":"+c.Tool, ":"+opencode.ReadResource); agent.File == "" && !listed {
		return "run `pantheon agents grant " + agent.Name + " " + what + "`."
	} else if agent.File == "" && (!grant.All || c.Tool == opencode.ReadResource) {
		return "run `pantheon agents revoke " + agent.Name + " " + what + "`."
	}
	change := "add " + c.Tool + " to " + string(c.Server)
	switch {
	case c.Tool == opencode.ReadResource && listed:
		change = "remove " + string(c.Server)
	case c.Tool == opencode.ReadResource:
		change = "write `" + string(c.Server) + ": all`"
	case grant.All:
		change = "list the other tools of " + string(c.Server) + " in place of all"
	case listed:
		change = "remove " + c.Tool + " from " + string(c.Server)
	}
	if agent.File == "" {
		return "run `pantheon agents eject " + agent.Name + "`, " + change + " in its mcp_tools, and run `pantheon install`."
	}
	return change + " in the mcp_tools of " + env.Short(agent.File) + ", and run `pantheon install`."
}

func scopes(env paths.Env) []paths.Scope {
	found, _ := env.Scopes(nil, env.Dir) // without a home there is no global one
	return found
}

// declaration is the agent as the project, or else the global install, declares it; nil when neither writes its rules.
func declaration(env paths.Env, name string) *roster.Agent {
	for _, scope := range scopes(env) {
		// A scope that cannot be read only makes the advice less exact.
		if state, err := owned.Open(planning.NewPlan(planning.Scope(scope))); err == nil {
			if team, err := roster.Recorded(state); err == nil && team.Find(name) != nil && team.Find(name).Managed {
				return team.Find(name)
			}
		}
	}
	return nil
}
