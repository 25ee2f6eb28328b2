package hostrun

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/permissions"
)

// Agent is an agent as the host loaded it.
type Agent struct {
	Name   string
	Mode   string // primary, subagent or all
	Hidden bool
	Rules  permissions.Rules // in the order of evaluation, the host's defaults first
}

// MCPServer is the host's view of one configured server.
type MCPServer struct {
	Name   string
	Status string // connected, disabled, failed or needs_auth
	Error  string
}

// Config is the host's resolved config, secrets included: one merged object
// on V1, and on V2 the list of its sources, each in the native form.
func (s *Server) Config(ctx context.Context) (json.RawMessage, error) {
	config, err := s.host.config(ctx)
	return json.RawMessage(config.Raw), err
}

// Agents lists every agent that the host loaded, by name.
func (s *Server) Agents(ctx context.Context) ([]Agent, error) {
	agents, err := s.host.agents(ctx)
	slices.SortFunc(agents, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
	return agents, err
}

// MCPServers waits until no server is still starting, and lists them by name.
func (s *Server) MCPServers(ctx context.Context) ([]MCPServer, error) {
	servers, err := s.host.mcpServers(ctx)
	slices.SortFunc(servers, func(a, b MCPServer) int { return strings.Compare(a.Name, b.Name) })
	return servers, err
}

func newRule(action, resource, effect gjson.Result) permissions.Rule {
	return permissions.Rule{Action: action.Str, Resource: resource.Str, Effect: permissions.Effect(effect.Str)}
}
