// Package dispatch puts declared servers behind the MCP protocol. Every
// transport goes through it, so they all list, refuse and answer alike.
package dispatch

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/version"
)

// Endpoint is what one connection or URL offers.
type Endpoint struct {
	Title   string
	Servers []tool.Server
	// NewCall describes the request in ctx to a handler of the given server. It must touch no file.
	NewCall func(ctx context.Context, server tool.Server) *tool.Call
	// Dynamic, if set, gives the tools that a server has gained at run time.
	Dynamic func(server tool.Server) []tool.Tool
	// Done, if set, sees the result of each tool call before it is sent, and may replace it.
	Done func(ctx context.Context, result tool.Result) tool.Result
}

// New returns the protocol server for an endpoint.
func New(e Endpoint) *server.MCPServer {
	var instructions []string
	for _, s := range e.Servers {
		if s.Instructions != "" {
			instructions = append(instructions, s.Instructions)
		}
	}
	hooks := &server.Hooks{}
	hooks.AddOnRequestInitialization(refuseCostly)
	protocol := server.NewMCPServer(e.Title, version.Number(),
		server.WithInstructions(strings.Join(instructions, "\n\n")),
		server.WithToolCapabilities(e.Dynamic != nil),
		server.WithResourceCapabilities(false, false),
		server.WithHooks(hooks),
		server.WithRecovery(),
		server.WithResourceRecovery(),
	)
	e.addTools(protocol, hooks)
	e.addResources(protocol, hooks)
	return protocol
}

// Local is the endpoint of one server for a caller that never changes, as on stdio.
func Local(s tool.Server, call *tool.Call) Endpoint {
	return Endpoint{Title: s.Title, Servers: []tool.Server{s}, NewCall: func(context.Context, tool.Server) *tool.Call {
		fresh := *call
		fresh.OtherSession = otherSession(call.Env.Get("CLAUDE_CODE_SESSION_ID"))
		return &fresh
	}}
}
