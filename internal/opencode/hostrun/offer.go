package hostrun

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/permissions"
)

const (
	// executeTool runs JavaScript on V2, and is how its models reach MCP tools.
	executeTool = "execute"
	// hostNamespace holds V2's own tools inside executeTool.
	hostNamespace = "opencode"
	// The catalog in the system prompt may be cut short; search is complete.
	listCatalog = `return search({limit: 100000}).items.map(item => item.path).join("\n")`
)

// Offer is the tools that an agent's model is given, named alike on both hosts.
type Offer struct {
	MCP  map[string][]string // server to sorted tools; a server that offers none is absent
	Host []string            // the host's own and its plugins', read_mcp_resource among them
}

// MCPCall is how a model calls a server's tool in this turn, be it on offer or not.
func (t Turn) MCPCall(server, tool string, arguments any) ToolCall {
	return t.route(sanitize(server), sanitize(tool), permissions.Server(server).Action(tool), arguments)
}

// route calls the plain function where there is one, and otherwise goes through executeTool.
func (t Turn) route(namespace, tool, function string, arguments any) ToolCall {
	if arguments == nil {
		arguments = object{}
	}
	if slices.Contains(t.Tools, function) || !slices.Contains(t.Tools, executeTool) {
		return ToolCall{Name: function, Arguments: arguments}
	}
	encoded, _ := json.Marshal(arguments)
	return script(fmt.Sprintf("return await tools[%q][%q](%s)", namespace, tool, encoded))
}

func script(code string) ToolCall {
	return ToolCall{Name: executeTool, Arguments: object{"code": code}}
}

// newOffer sorts functions, and catalog paths such as tools["a-b"].c, by their server.
func newOffer(functions, catalog []string, servers []MCPServer) Offer {
	offer := Offer{MCP: map[string][]string{}}
	add := func(name, joint string) {
		var owner, tool string
		for _, server := range servers {
			// The longest name wins: a_b_c is a_b's tool rather than a's.
			if rest, ok := strings.CutPrefix(name, sanitize(server.Name)+joint); ok && len(server.Name) > len(owner) {
				owner, tool = server.Name, rest
			}
		}
		if owner == "" {
			offer.Host = append(offer.Host, strings.TrimPrefix(name, hostNamespace+joint))
		} else {
			offer.MCP[owner] = append(offer.MCP[owner], tool)
		}
	}
	for _, function := range functions {
		add(function, "_")
	}
	dotted := strings.NewReplacer(`["`, ".", `"]`, "")
	for _, path := range catalog {
		add(strings.TrimPrefix(dotted.Replace(path), "tools."), ".")
	}
	slices.Sort(offer.Host)
	for _, tools := range offer.MCP {
		slices.Sort(tools)
	}
	return offer
}

// sanitize spells a server's or a tool's name as both hosts do.
func sanitize(name string) string {
	return strings.TrimSuffix(permissions.Server(name).Action(""), "_")
}
