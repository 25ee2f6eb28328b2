package opencode

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// ReadResource is the host's tool through which agents use a server that has only resources.
const ReadResource = "read_mcp_resource"

// Call is an action and a resource, in OpenCode 2's words until On spells it for a host.
// A pattern stands for what only it matches.
type Call struct{ Action, Resource string }

// ToolCall is the use of a server's tool, in the hosts' spelling; * is any that no rule names.
func ToolCall(server permissions.Server, tool string) Call {
	if tool == ReadResource {
		return Call{action.ReadResource, string(server) + ":*"}
	}
	return Call{server.Action("") + tool, permissions.Any}
}

// CallOf is the call that a rule of any host names.
func CallOf(rule permissions.Rule) Call {
	rule.Action = strings.TrimSuffix(rule.Action, " *") // no action has a space
	if resource, ok := strings.CutPrefix(rule.Resource, "mcp:"); ok && rule.Action == "read" {
		return Call{action.ReadResource, resource}
	}
	return Call{permissions.V2.Action(rule.Action), rule.Resource}
}

// On spells the call as a host judges it.
func (c Call) On(host permissions.Host) Call { return generationOf(host).spell(c) }

// Decide is the rule that wins for the call, among an agent's rules on a host.
func (c Call) Decide(host permissions.Host, rules permissions.Rules) permissions.Rule {
	c = c.On(host)
	return rules.Decide(c.Action, c.Resource)
}

// Samples are the calls that people would think of for some rules, each once: those that
// the rules name, then each named action with every resource that can apply to it.
func Samples(named []Call) (calls []Call) {
	seen := map[Call]bool{}
	add := func(c Call) {
		if !seen[c] {
			seen[c], calls = true, append(calls, c)
		}
	}
	for _, c := range named {
		add(c)
	}
	named = slices.Clone(calls)
	done := map[string]bool{}
	for _, a := range named {
		key, first := permissions.Key(a.Action), !done[a.Action]
		done[a.Action] = true
		add(Call{a.Action, permissions.Any})
		if !first {
			continue
		}
		for _, b := range named {
			if b.Resource != permissions.Any && (permissions.Match(b.Action, a.Action) || permissions.Match(b.Action, key)) {
				add(Call{a.Action, b.Resource})
			}
		}
	}
	return calls
}

// InCommonWords gives rules that decide a Call in OpenCode 2's words as these decide it once On has spelt it for the host.
func InCommonWords(host permissions.Host, rules permissions.Rules) permissions.Rules {
	common := slices.Clone(rules)
	for _, a := range action.All() {
		name := permissions.V2.Action(a.Key)
		own := Call{Action: name}.On(host)
		if own.Action == name {
			continue
		}
		common = append(common, permissions.Allow.For(name))
		for _, rule := range rules {
			if permissions.Match(rule.Action, own.Action) {
				for _, rest := range permissions.Remainders(rule.Resource, own.Resource) {
					common = append(common, permissions.Rule{Action: name, Resource: rest, Effect: rule.Effect, Source: rule.Source})
				}
			}
		}
	}
	return common
}

// OnEveryHost reports whether each host can make a call that is in OpenCode 2's words.
func (c Call) OnEveryHost() bool {
	switch known := action.Find(c.Action); {
	case c.Action == action.ReadResource:
		return strings.Contains(c.Resource, ":")
	case known.Traits == 0:
		return c.Resource == permissions.Any && c.Action != "mcp" && !strings.Contains(c.Action, " ")
	default:
		return c.Action == permissions.V2.Action(known.Key) && !known.Is(action.OneHost|action.Idle) && !strings.HasPrefix(c.Resource, "mcp:")
	}
}
