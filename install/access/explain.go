package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// HostActions are the hosts' own, as the keys of a `permission` object.
func HostActions() []string { return action.Common.Keys() }

// Explanation is one host's decision on one call.
type Explanation struct {
	Host             permissions.Host
	Action, Resource string
	Winner           permissions.Rule
	// Overridden are the other rules that match, the latest first.
	Overridden permissions.Rules
	// Remark says what else stands in the way, if anything.
	Remark string
	Edit   string
}

// call is a tool of a server, or with no server an action of the host's.
type call struct {
	server         permissions.Server
	tool, resource string
}

// Explain decides a call on each host that has the agent. With no resource, it is any.
func Explain(env paths.Env, setups []*opencode.Setup, agent, tool, resource string) ([]Explanation, error) {
	if err := requireAgent(setups, agent); err != nil {
		return nil, err
	}
	c, err := findCall(setups, agent, tool, resource)
	if err != nil {
		return nil, err
	}
	declared := declaration(env, agent)
	var all []Explanation
	for _, setup := range opencode.Table(setups).Having(agent) {
		e, rules := Explanation{Host: setup.Host}, setup.RulesOf(agent)
		e.Action, e.Resource = c.on(setup.Host)
		e.Winner = rules.Decide(e.Action, e.Resource)
		for _, rule := range slices.Backward(rules) {
			if rule != e.Winner && rule.Matches(e.Action, e.Resource) {
				e.Overridden = append(e.Overridden, rule)
			}
		}
		if c.server != "" && !Runs(setup, string(c.server)) {
			e.Remark = string(c.server) + " is switched off or has no entry, so no agent gets its tools now."
		} else if c.resource == permissions.Any && c.server == "" && slices.ContainsFunc(rules, e.excepts) {
			e.Remark = "Some resources are decided otherwise; name one to see it."
		}
		e.Edit = c.edit(env, setup, agent, declared, e)
		all = append(all, e)
	}
	return all, nil
}

func (e Explanation) excepts(rule permissions.Rule) bool {
	return rule.Resource != permissions.Any && rule.Effect != e.Winner.Effect && permissions.Match(rule.Action, e.Action)
}

func findCall(setups []*opencode.Setup, agent, name, resource string) (call, error) {
	known := HostActions()
	var found call
	for _, server := range Servers(setups) {
		_, ours := Ours(string(server.Name))
		rest, prefixed := strings.CutPrefix(name, server.Name.Action(""))
		switch {
		case ours && slices.Contains(server.Tools, rest):
			found = call{server.Name, rest, permissions.Any}
		case name == string(server.Name) && slices.Contains(server.Tools, ReadResource):
			found = call{server.Name, ReadResource, permissions.Any}
		case !ours && prefixed && rest != "" && len(server.Name) > len(found.server):
			found = call{server.Name, rest, permissions.Any}
		}
		for _, tool := range server.Tools {
			known = append(known, server.callName(tool), server.Name.Action("")+tool)
		}
	}
	if found.server != "" && resource != "" && resource != permissions.Any {
		return call{}, fmt.Errorf("%s is a server's tool, and rules cannot tell its calls apart; leave out %q", name, resource)
	} else if found.server != "" {
		return found, nil
	}
	// A plugin's tool is known only by a rule that names it.
	for _, setup := range setups {
		for _, rule := range setup.RulesOf(agent) {
			if !strings.HasPrefix(rule.Action, "pantheon") {
				known = append(known, rule.Action)
			}
		}
	}
	key := action.Find(name).Key
	if !slices.Contains(known, key) {
		return call{}, fmt.Errorf("there is no tool or action %q%s", name, suggest.Hint(name, known))
	}
	if resource == "" {
		resource = permissions.Any
	}
	return call{tool: key, resource: resource}, nil
}

// on spells the call as a host judges it.
func (c call) on(host permissions.Host) (string, string) {
	if c.server == "" {
		return host.Action(c.tool), c.resource
	}
	spelled := opencode.ToolCall(c.server, c.tool).On(host)
	return spelled.Action, spelled.Resource
}

// declaration is the agent as the project, or else the global install, declares it; nil when neither writes its rules.
func declaration(env paths.Env, name string) *install.Agent {
	for _, scope := range Scopes(env) {
		// A scope that cannot be read only makes the advice less exact.
		if w, err := install.Check(install.NewPlan(scope)); err == nil {
			if at := slices.IndexFunc(w.Agents, func(a *install.Agent) bool { return a.Name == name && a.Managed }); at >= 0 {
				return w.Agents[at]
			}
		}
	}
	return nil
}

// Scopes are those that apply in env: the project, if there is one, and then the global one.
func Scopes(env paths.Env) (scopes []install.Scope) {
	found, _ := env.Scopes(nil, env.Dir) // without a home there is no global one
	for _, scope := range found {
		scopes = append(scopes, install.Scope(scope))
	}
	return scopes
}

// edit says how to turn the decision round.
func (c call) edit(env paths.Env, setup *opencode.Setup, agent string, declared *install.Agent, e Explanation) string {
	wanted := permissions.Allow
	if e.Winner.Effect == permissions.Allow {
		wanted = permissions.Deny
	}
	goal, place := "To "+string(wanted)+" it, ", finding.Place(env.Short(e.Winner.Source.File), e.Winner.Source.Line)
	if declared != nil && c.server != "" {
		grant, named := declared.Allowlist.Of(c.server)
		_, ours := Ours(string(c.server))
		switch listed := declared.Allowlist.Allows(c.server, c.tool); {
		case listed != (wanted == permissions.Allow):
			return goal + c.allowlistEdit(env, declared, grant, listed)
		case listed && e.Winner.Action == e.Action:
			return "mcp_tools has it. " + goal + "set the rule at " + place + " to allow. `pantheon install` names any other rule of yours that limits it."
		case listed:
			return "mcp_tools has it. " + goal + "run `pantheon install`, and lift any rule of yours that it names as a limit."
		case ours || named:
			return "mcp_tools lacks it. " + goal + "run `pantheon install`, and remove the rule at " + place + " if it stays."
		}
	}
	rule := permissions.Rule{Action: e.Action, Resource: e.Resource, Effect: wanted}
	own := e.Winner.Source.File != "" && !slices.Contains(setup.TopLevel, e.Winner)
	if own && e.Winner.Action == rule.Action && e.Winner.Resource == rule.Resource {
		return goal + "change the rule at " + place + " to " + string(wanted) + "."
	}
	text := opencode.ListForm.Item(permissions.Rules{rule}).Value.JSON()
	if !slices.ContainsFunc(setup.Layers, func(l opencode.Layer) bool { return len(opencode.V2RuleKeys(l.Config)) > 0 }) {
		// An object has one key for an action, so a second one would replace the rules under the first.
		if own && e.Winner.Action == rule.Action {
			return goal + fmt.Sprintf("put %q: %q last in the object of %q, after its rule %q: %q at %s.",
				rule.Resource, wanted, permissions.Key(rule.Action), e.Winner.Resource, e.Winner.Effect, place)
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

func (c call) allowlistEdit(env paths.Env, agent *install.Agent, grant permissions.Grant, listed bool) string {
	change := "add " + c.tool + " to " + string(c.server)
	switch {
	case c.tool == ReadResource && listed:
		change = "remove " + string(c.server)
	case c.tool == ReadResource:
		change = "write `" + string(c.server) + ": all`"
	case grant.All:
		change = "list the other tools of " + string(c.server) + " in place of all"
	case listed:
		change = "remove " + c.tool + " from " + string(c.server)
	}
	if agent.File == "" {
		return "run `pantheon agents eject " + agent.Name + "`, " + change + " in its mcp_tools, and run `pantheon install`."
	}
	return change + " in the mcp_tools of " + env.Short(agent.File) + ", and run `pantheon install`."
}
