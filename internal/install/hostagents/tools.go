package hostagents

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// extent is how much of an action an agent has, least first.
type extent int

const (
	none   extent = iota
	partly        // some calls are denied
	asked         // some calls are asked about, and none denied
	whole
)

// hostAction is an action for which other hosts have tools.
type hostAction struct {
	key, doing string
	// hostsAsk says that the hosts ask before it, until their settings say otherwise.
	hostsAsk bool
}

func hostActions() []hostAction {
	return []hostAction{
		{key: "read", doing: "read files"}, {key: "glob", doing: "list files"}, {key: "grep", doing: "search files"},
		{key: "edit", doing: "edit files", hostsAsk: true}, {key: action.Shell, doing: "run commands", hostsAsk: true},
		{key: "webfetch", doing: "fetch pages"}, {key: "websearch", doing: "search the web"},
		{key: "skill", doing: "load skills"}, {key: "question", doing: "ask the user"},
		{key: action.ReadResource, doing: "read MCP resources"},
	}
}

// extentOf sets apart the config's patterns and asks for all agents: they are
// OpenCode's settings, and each host has its own for that. A policy's never are.
func (t *team) extentOf(agent string, target reach.Target) (_ extent, shared permissions.Rules) {
	uses, err := t.Uses(t.Gates(agent), target)
	if err != nil {
		return partly, nil
	}
	least, usable := whole, false
	for _, use := range uses {
		rule := use.Rule
		// OpenCode 1 gates a server's resources as files to read.
		if target.Action == "read" && strings.HasPrefix(rule.Resource, "mcp:") {
			continue
		}
		usable = usable || rule.Effect != permissions.Deny
		switch {
		case rule.Effect == permissions.Allow, rule.Source.File == "": // OpenCode's own defaults are no limit of the agent's
		case (rule.Effect == permissions.Ask || rule.Resource != permissions.Any) && slices.ContainsFunc(t.TopLevel, rule.Same) && !t.isPolicy(agent, rule):
			shared = append(shared, rule)
		case rule.Effect == permissions.Ask:
			least = min(least, asked)
		default:
			least = partly
		}
	}
	if !usable {
		return none, nil
	}
	return least, shared
}

func (t *team) isPolicy(agent string, rule permissions.Rule) bool {
	return slices.ContainsFunc(t.policy.Rules, func(p policy.Rule) bool {
		return p.Binds(agent) && slices.ContainsFunc(p.Targets, func(target reach.Target) bool {
			return slices.ContainsFunc(target.On(t.Host, rule.Effect), rule.Overlaps)
		})
	})
}

// extentOf also reports the settings for all agents that the host does not get.
func (e *edition) extentOf(a *agentFile, key string) extent {
	has, shared := e.team.extentOf(a.name, reach.Target{Action: key, Resource: permissions.Any})
	for _, rule := range shared {
		rule.Action = permissions.Key(rule.Action)
		if has >= asked {
			e.unheld("`"+rule.String()+"`", a.path, "Say the same in the host's own settings.", "your OpenCode rules for all agents do not hold: %s")
		}
	}
	return has
}

// giveHostTools gives a tool only if the agent has each action that it serves.
func (e *edition) giveHostTools(a *agentFile) {
	var given []hostAction
	var barred []string
	for _, act := range hostActions() {
		has := e.extentOf(a, act.key)
		if grant, _ := a.allowlist.Of(catalog.Resources); act.key == action.ReadResource && (!grant.All || !e.team.settings.Wants(string(catalog.Resources))) {
			has = none
		}
		switch {
		case has == none:
		case e.tools[act.key] == nil:
			a.lacks = append(a.lacks, act.doing)
			e.tightened(a.name, "", "%s cannot "+act.doing+", since the host has no tool for it")
		case has == partly:
			e.withhold(a, act.doing, "the host cannot deny just some of that")
		case has == asked && !act.hostsAsk:
			e.withhold(a, act.doing, "the host cannot be made to ask first")
		default:
			if given = append(given, act); has == asked {
				e.unheld(a.name, a.path, "", "%s can "+act.doing+" unasked wherever the session may, as when it accepts all edits")
			}
			continue
		}
		barred = append(barred, e.tools[act.key]...)
	}
	for _, act := range given {
		for _, tool := range e.tools[act.key] {
			if slices.Contains(barred, tool) {
				e.withhold(a, act.doing, "the host's tool "+tool+" does more than that")
			} else if !slices.Contains(a.tools, tool) {
				a.tools = append(a.tools, tool)
			}
		}
	}
	if e.extentOf(a, action.Outside) < asked {
		e.unheld(a.name, a.path, "", "only the host's own settings keep %s inside the project")
	}
}

func (e *edition) withhold(a *agentFile, doing, why string) {
	a.lacks = append(a.lacks, doing)
	e.tightened(a.name, a.path, "%s cannot "+doing+", since "+why)
}

// giveServerTools spells out each tool, but for the whole of another's server, whose tools are not known.
func (e *edition) giveServerTools(a *agentFile) {
	for _, grant := range a.allowlist {
		server, tools := string(grant.Server), grant.Tools
		own, ours := catalog.Find(server)
		switch {
		case ours && !e.team.settings.Wants(server):
			continue
		case ours && grant.All:
			tools = own.ToolNames(e.team.Toolset)
		case grant.All:
			tools = []string{permissions.Any}
		}
		for _, tool := range tools {
			name, key, doing := e.mcpTool(server, tool), grant.Server.Action(tool), "use "+tool+" of "+server
			if tool == permissions.Any {
				key, doing = grant.Server.Wildcard(), "use the tools of "+server
			}
			switch has := e.extentOf(a, key); {
			case has == none:
				e.withhold(a, doing, "a rule of yours denies it")
			case has != whole:
				e.withhold(a, doing, "the host can only give that whole and unasked")
			case name == "" || !isPlain(server) || tool != permissions.Any && !isPlain(tool):
				e.withhold(a, doing, "the host's list cannot hold that name")
			default:
				if a.tools = append(a.tools, name); !ours {
					e.remark(finding.HostTrust.New("the tools of %s are listed; add each such server there under that name"), server, a.path)
				}
			}
		}
	}
}

func isPlain(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// giveCallees lets only a primary agent delegate: no host keeps a subagent from calling its own, which have every tool.
func (e *edition) giveCallees(a *agentFile) {
	var callees []string
	for _, other := range e.agents {
		rule := e.team.Gates(a.name).Decide(e.team.Host.Action(action.Delegate), other.name)
		if other.name != a.name && !other.primary && rule.Effect == permissions.Allow {
			callees = append(callees, other.name)
		}
	}
	switch {
	case callees == nil:
	case e.delegate == nil:
		e.withhold(a, "call other agents", "only the main session can")
	case !a.primary:
		e.withhold(a, "call other agents", "the host would let a subagent call any")
	default:
		e.delegate(a, callees)
		e.unheld(a.name, a.path, "", e.unheldCallees)
		e.remark(finding.HostTrust.New("to start, run `"+e.start+a.name+"`"), "", "")
	}
}
