package service

import (
	"context"
	"log/slog"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
)

// Mount makes a server that exists only in the service, at /mcp/NAME and in
// /mcp. It runs before the first request, when the service's exported fields are set.
type Mount func(ctx context.Context, s *Service) (Mounted, error)

// Mounted is such a server. Its handlers find who calls in tool.Call's Caller,
// and report what a call cost in tool.Result's Cost.
type Mounted struct {
	Server tool.Server
	// Dynamic, if set, gives the tools added at run time. Call ToolsChanged when they change.
	Dynamic func() []tool.Tool
	// AgentTools are open to a token that is bound to an agent, whatever that
	// agent's allowlist. They, and the resources, must honour Caller.Agent themselves.
	AgentTools []string
	// Close, if set, is called after the last request.
	Close func() error
}

// endpoint is one URL path.
type endpoint struct {
	protocol  *server.MCPServer
	transport *server.StreamableHTTPServer
	servers   []tool.Server
	dynamic   bool
}

func (s *Service) mount(ctx context.Context) error {
	s.Servers = slices.Clone(s.Servers)
	for _, mount := range s.Mounts {
		mounted, err := mount(ctx, s)
		if err != nil {
			return err
		}
		if mounted.Close != nil {
			s.undo = append(s.undo, mounted.Close)
		}
		s.mounted, s.Servers = append(s.mounted, mounted), append(s.Servers, mounted.Server)
	}
	s.endpoints = map[string]*endpoint{"/mcp": s.newEndpoint("Pantheon", s.Servers...)}
	for _, one := range s.Servers {
		e := s.newEndpoint(one.Title, one)
		s.endpoints["/mcp/"+one.Name], s.endpoints["/mcp/"+one.Key()] = e, e
	}
	return nil
}

func (s *Service) newEndpoint(title string, servers ...tool.Server) *endpoint {
	e := &endpoint{servers: servers}
	offer := dispatch.Endpoint{
		Title:   title,
		Servers: servers,
		NewCall: func(ctx context.Context, one tool.Server) *tool.Call { return requestIn(ctx).call(ctx, one.Name) },
		Done:    func(ctx context.Context, result tool.Result) tool.Result { return requestIn(ctx).finish(result) },
	}
	for _, one := range servers {
		if s.dynamicTools(one) != nil {
			e.dynamic, offer.Dynamic = true, func(one tool.Server) []tool.Tool {
				if tools := s.dynamicTools(one); tools != nil {
					return tools()
				}
				return nil
			}
		}
	}
	e.protocol = dispatch.New(offer)
	e.transport = server.NewStreamableHTTPServer(e.protocol,
		server.WithSessionIdManagerResolver(&s.sessions),
		// Its remarks are about clients that hung up, which the audit log has already.
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
	return e
}

func (s *Service) dynamicTools(one tool.Server) func() []tool.Tool {
	for _, mounted := range s.mounted {
		if mounted.Server.Name == one.Name {
			return mounted.Dynamic
		}
	}
	return nil
}

// ToolsChanged tells connected clients to list the tools again.
func (s *Service) ToolsChanged() {
	told := map[*endpoint]bool{}
	for _, e := range s.endpoints {
		if e.dynamic && !told[e] {
			told[e] = true
			e.protocol.SendNotificationToAllClients(mcp.MethodNotificationToolsListChanged, nil)
		}
	}
}
