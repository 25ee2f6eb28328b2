package permissions

import (
	"unicode/utf16"

	"github.com/pantheon/pantheon/internal/opencode/action"
)

// Server is an MCP server's name in the config.
type Server string

// Action is the name under which both hosts judge one of the server's tools.
func (s Server) Action(tool string) string { return hostSpelling(string(s) + "_" + tool) }

// Wildcard matches every tool of the server.
func (s Server) Wildcard() string { return s.Action("") + Any }

// hostSpelling replaces each UTF-16 unit, as JavaScript does.
func hostSpelling(name string) string {
	spelt := make([]byte, 0, len(name))
	for _, r := range name {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			spelt = append(spelt, byte(r))
		} else {
			spelt = append(spelt, "__"[:utf16.RuneLen(r)]...)
		}
	}
	return string(spelt)
}

// ResourceRules close the server's resources, which tool rules do not gate.
// The first is for V1 and the others for V2; each host ignores the other's.
func (s Server) ResourceRules() Rules {
	return Rules{
		{Action: "read", Resource: "mcp:" + string(s) + ":*", Effect: Deny},
		{Action: action.ReadResource, Resource: string(s) + ":*", Effect: Deny},
		{Action: action.ListResources, Resource: string(s), Effect: Deny},
	}
}

// Grant is what an agent may use of one server: all of it, some tools, or nothing.
type Grant struct {
	Server Server
	All    bool
	Tools  []string
}

// Rules denies the whole server, then allows what the grant names.
func (g Grant) Rules() Rules {
	if g.All {
		return Rules{Allow.For(g.Server.Wildcard())}
	}
	rules := Rules{Deny.For(g.Server.Wildcard())}
	for _, tool := range g.Tools {
		rules = append(rules, Allow.For(g.Server.Action(tool)))
	}
	return rules.unique()
}
