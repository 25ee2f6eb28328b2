// Package plugins brings other people's MCP servers into OpenCode: one at a
// time, or as Claude Code plugins with their skills, commands and agents.
// It runs none of their code.
package plugins

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/bridge"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// Server is one to be added.
type Server struct {
	Name string
	opencode.Definition
	// Bridged says that the URL speaks HTTP+SSE or WebSocket, where its scheme does not.
	Bridged bool
}

// Add plans one server as the user typed it. invoked is the running command's first argument.
func Add(plan *install.Plan, server Server, access []install.Access, invoked string) (*install.Workspace, error) {
	w, err := install.Open(plan)
	if err != nil {
		return nil, err
	}
	if server.URL != "" {
		if err := foreign.CheckURL(server.URL); err != nil {
			return nil, err
		}
	}
	server.Definition = foreign.MapTexts(server.Definition, func(name, text string) string { return keepSecretOut(w, name, text) })
	definition, err := server.forHosts(w, invoked)
	if err != nil {
		return nil, err
	}
	if err := w.AddServer(server.Name, definition, access); err != nil {
		return nil, err
	}
	w.Did("server", "%s: %s", server.Name, server.address())
	reportUnset(w, server.Definition)
	reportAsk(w, server.Name)
	return w, w.Finish(server.Name)
}

// Remove plans to take away a server that came with no plugin.
func Remove(plan *install.Plan, name string) (*install.Workspace, error) {
	w, err := install.Open(plan)
	if err != nil {
		return nil, err
	}
	if plugin := pluginOf(w.Lock, name); plugin != "" {
		return nil, finding.PluginServer.Newf("%s came with the plugin %s", name, plugin).
			WithFix("Run `pantheon plugin remove " + plugin + "`, or switch the server off in its entry.")
	}
	if err := w.RemoveServer(name); err != nil {
		return nil, err
	}
	return w, w.Finish()
}

func pluginOf(lock *install.Lock, server string) string {
	for name, plugin := range lock.Plugins {
		if _, has := plugin.Servers[server]; has {
			return name
		}
	}
	return ""
}

// forHosts puts the bridge before a transport that one of the hosts lacks.
func (s Server) forHosts(w *install.Workspace, invoked string) (opencode.Definition, error) {
	if !s.Bridged && !isWebSocket(s.URL) {
		return s.Definition, nil
	}
	program, err := w.Program(invoked)
	return opencode.Definition{Command: launch.New(program, "bridge", s.URL).Words(), Environment: bridge.Environment(s.Headers)}, err
}

func isWebSocket(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	return scheme == "ws" || scheme == "wss"
}

// address is the command or URL, for people.
func (s Server) address() string { return cmp.Or(redact.Config(s.URL), maskedCommand(s.Command)) }

// variablesOf are the environment variables that a definition takes from the host.
func variablesOf(d opencode.Definition) []string {
	names := []string{}
	foreign.MapTexts(d, func(_, text string) string {
		for _, match := range opencode.Placeholders().FindAllStringSubmatch(text, -1) {
			if match[1] == "env" && !slices.Contains(names, match[2]) {
				names = append(names, match[2])
			}
		}
		return text
	})
	return names
}

func reportUnset(w *install.Workspace, d opencode.Definition) {
	for _, name := range variablesOf(d) {
		if w.Scope.Env.Get(name) == "" {
			w.Report(finding.VariableUnset.New(name + " is not set here; export it where you start OpenCode"))
		}
	}
}

func reportAsk(w *install.Workspace, servers ...string) {
	servers = slices.DeleteFunc(slices.Clone(servers), func(name string) bool { return w.Lock.Servers[name].Default != "ask" })
	if len(servers) > 0 {
		w.Report(finding.ServerAsks.New("agents ask before they use " + strings.Join(servers, ", ")))
	}
}
