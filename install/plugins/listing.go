package plugins

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// Configured is a server as OpenCode would load it, with its secrets masked.
type Configured struct {
	Name string `json:"name"`
	// Type is local, remote, or for the bridge sse or websocket.
	Type        string            `json:"type"`
	Address     string            `json:"address"`
	Command     []string          `json:"command,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	URL         string            `json:"url,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	// Source is pantheon, mcp add, plugin NAME or config.
	Source  string `json:"source"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Enabled bool   `json:"enabled"`

	target func() mcpclient.Target
	mask   func(text string) string
	table  opencode.Table
}

// Servers lists what OpenCode would load in env's folder, from every layer.
func Servers(env paths.Env) ([]Configured, []finding.Finding) {
	setups, _ := access.Resolve(env, 0) // its findings are about agents too
	var findings []finding.Finding
	for _, skipped := range setups[0].Problems {
		if skipped.Severity = finding.Warning; !strings.HasSuffix(skipped.File, ".md") {
			findings = append(findings, skipped.Finding)
		}
	}
	found, scopes := map[string]Configured{}, workspacesOf(env)
	for _, setup := range setups {
		for name, server := range setup.Servers {
			if first, seen := found[name]; !seen && server.Defined() {
				found[name] = configured(env, setups, server, sourceOf(name, scopes))
			} else if seen && first.Enabled != server.Enabled {
				findings = append(findings, finding.SwitchDiffers.At(first.File, first.Line, "OpenCode 2 does not see the switch of "+name+" as OpenCode 1 does"))
			}
		}
	}
	all := []Configured{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		all = append(all, found[name])
	}
	return all, findings
}

// workspacesOf are the project and the global scope, as far as they can be read.
func workspacesOf(env paths.Env) (scopes []*install.Workspace) {
	for _, scope := range access.Scopes(env) {
		if w, err := install.Open(install.NewPlan(scope)); err == nil {
			scopes = append(scopes, w)
		}
	}
	return scopes
}

func sourceOf(name string, scopes []*install.Workspace) string {
	for _, w := range scopes {
		lock := w.Lock
		_, added := lock.Servers[name]
		own, err := servers.Find(name)
		switch plugin := pluginOf(lock, name); {
		case plugin != "":
			return owner(plugin)
		case added:
			return "mcp add"
		case lock.Choices != nil && err == nil && own.Key() == name && !slices.Contains(lock.Choices.Foreign, name):
			return "pantheon"
		}
	}
	return "config"
}

// owner marks a plugin's files in the lock.
func owner(plugin string) string { return "plugin " + plugin }

func configured(env paths.Env, table opencode.Table, server opencode.Server, source string) Configured {
	place, fields := server.Sources[len(server.Sources)-1], server.Value
	d := opencode.Definition{Cwd: fields.Get("cwd").Text(), Environment: foreign.Texts(fields.Get("environment")), Command: server.Command()}
	kind := fields.Get("type").Text()
	if kind == "remote" {
		d = opencode.Definition{URL: fields.Get("url").Text(), Headers: foreign.Texts(fields.Get("headers"))}
	} else if command, _ := launch.Parse(d.Command); command.Server == "bridge" && len(command.Arguments) == 1 {
		if kind = "sse"; isWebSocket(command.Arguments[0]) {
			kind = "websocket"
		}
	}
	address := Server{Definition: d}.address()
	d = foreign.MapTexts(d, masked)
	return Configured{
		Name: server.Key(), Type: kind, Address: address, Command: d.Command, Cwd: d.Cwd, URL: d.URL, Environment: d.Environment, Headers: d.Headers,
		Source: source, File: place.File, Line: place.Line, Enabled: server.Enabled, table: table,
		target: func() mcpclient.Target { return mcpclient.FromEntry(server.Entry, env, filepath.Dir(place.File)) },
		mask:   func(text string) string { return opencode.Masked(text, fields, env, filepath.Dir(place.File)) },
	}
}

// FindServer also knows Pantheon's own servers by their short names.
func FindServer(env paths.Env, name string) (Configured, error) {
	all, skipped := Servers(env)
	var names []string
	for _, server := range all {
		names = append(names, server.Name)
	}
	for _, wanted := range []string{name, "pantheon-" + name} {
		if at := slices.Index(names, wanted); at >= 0 {
			return all[at], nil
		}
	}
	unknown := finding.UnknownServer.Newf("there is no server %q%s", name, suggest.Hint(name, names))
	if len(skipped) > 0 {
		unknown.Fix = "`pantheon mcp list` shows the servers, and what is wrong in the config."
	}
	return Configured{}, unknown
}

// Target is the server with its placeholders filled in.
func (c Configured) Target() mcpclient.Target { return c.target() }

// Masked is a failure's text without the secrets that the server was given.
func (c Configured) Masked(text string) string { return c.mask(text) }

// Use is what one agent may do with a server.
type Use struct {
	Agent string `json:"agent"`
	// Default is for the tools that are not among Tools.
	Default permissions.Effect            `json:"default"`
	Tools   map[string]permissions.Effect `json:"tools,omitempty"`
}

// Uses has, for every agent, the table's cells for the whole server and for each tool that a rule names.
func (c Configured) Uses() (uses []Use) {
	server, whole := permissions.Server(c.Name), permissions.Any
	if own, ours := access.Ours(c.Name); ours && len(own.Tools) == 0 {
		whole = opencode.ReadResource
	}
	for _, agent := range c.table.Agents() {
		use := Use{Agent: agent, Tools: map[string]permissions.Effect{}}
		use.Default, _ = c.table.Cell(agent, server, whole)
		for _, tool := range c.table.NamedTools(server, agent) {
			if effect, _ := c.table.Cell(agent, server, tool); effect != use.Default && whole == permissions.Any {
				use.Tools[tool] = effect
			}
		}
		uses = append(uses, use)
	}
	return uses
}
