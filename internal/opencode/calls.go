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

// Samples are the calls on which lists of rules are compared, each once: those that
// the rules name, then each named action with every resource that can apply to it.
// With overlaps, whose cost is quadratic, there is also a call that each two patterns share.
func Samples(named []Call, overlaps bool) (calls []Call) {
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
		if !first && !overlaps {
			continue
		}
		for _, b := range named {
			if overlaps && a.pattern().Overlaps(b.pattern()) {
				add(Call{shared(a.Action, b.Action), shared(a.Resource, b.Resource)})
			}
			if first && b.Resource != permissions.Any && (permissions.Match(b.Action, a.Action) || permissions.Match(b.Action, key)) {
				add(Call{a.Action, b.Resource})
			}
		}
	}
	return calls
}

func (c Call) pattern() permissions.Rule {
	return permissions.Rule{Action: c.Action, Resource: c.Resource}
}

// shared is a name that both patterns match, where one is easily found.
func shared(a, b string) string {
	if star := strings.LastIndexByte(a, '*'); star >= 0 && !permissions.Match(b, a) {
		return a[:star] + b + a[star+1:]
	}
	return a
}
