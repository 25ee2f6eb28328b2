// Package access answers what each agent can really do: as a table, for one
// call, against the agents' files, against a git revision and against a real
// host. Every answer comes from the model in internal/install/reach.
package access

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// ReadResource is the host's tool through which agents use a server that has only resources.
const ReadResource = opencode.ReadResource

// Ours returns the server of Pantheon's that has this name in a config.
func Ours(name string) (tool.Server, bool) { return catalog.Find(name) }

// Serves reports whether an entry starts Pantheon's server of its name, and with which options.
func Serves(entry opencode.Entry) (tool.Options, bool) { return catalog.Serves(entry) }

// IsOurs reports whether an entry starts one of Pantheon's servers, or reaches it in the service on this machine.
func IsOurs(entry opencode.Entry) bool {
	if _, serves := Serves(entry); serves || entry.Item == nil {
		return serves
	}
	address, err := url.Parse(install.ServiceURL(entry))
	return err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

// Flag is the last value that a command line gives a flag.
func Flag(command []string, name string) (value string) {
	for i, word := range command {
		if joined, ok := strings.CutPrefix(word, name+"="); ok {
			value = joined
		} else if word == name && i+1 < len(command) {
			value = command[i+1]
		}
	}
	return value
}

// Server is one column of the table.
type Server struct {
	Name permissions.Server
	// Tools of another's server are those that some rule names, after a * for all the rest.
	Tools []string
	// Runs says that some host starts it.
	Runs bool
}

// Servers are the five, and then every other that one of the hosts starts.
func Servers(setups []*opencode.Setup) (all []Server) {
	table, toolset := opencode.Table(setups), ""
	others := map[string]bool{}
	for _, setup := range setups {
		toolset = cmp.Or(toolset, setup.Toolset)
		for name := range setup.Servers {
			if _, ours := Ours(name); !ours && setup.Runs(name) {
				others[name] = true
			}
		}
	}
	for _, server := range catalog.Servers() {
		tools := server.ToolNames(toolset)
		if len(tools) == 0 {
			tools = []string{ReadResource}
		}
		all = append(all, Server{permissions.Server(server.Key()), tools, table.Runs(server.Key())})
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		all = append(all, Server{permissions.Server(name), table.NamedTools(permissions.Server(name), table.Agents()...), true})
	}
	return all
}

// Runs reports whether the host starts, or connects to, a server of that name.
func Runs(setup *opencode.Setup, name string) bool { return setup.Runs(name) }

// Decide is the rule that wins when an agent with these rules uses a tool of the server.
func (s Server) Decide(setup *opencode.Setup, rules permissions.Rules, name string) permissions.Rule {
	return opencode.ToolCall(s.Name, name).Decide(setup.Host, rules)
}

// callName is a tool as people know it: one of ours needs no server.
func (s Server) callName(name string) string {
	switch _, ours := Ours(string(s.Name)); {
	case name == ReadResource:
		return string(s.Name)
	case ours:
		return name
	}
	return s.Name.Action("") + name
}
