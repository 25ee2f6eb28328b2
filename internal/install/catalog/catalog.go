// Package catalog knows Pantheon's five servers by their names in a config.
package catalog

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// Resources has resources and no tools, so tool rules do not gate it.
const Resources permissions.Server = "pantheon-resources"

// Servers are the five.
var Servers = sync.OnceValue(servers.Catalog)

// Keys are the five's names in a config.
func Keys() []permissions.Server { return slices.Clone(keys()) }

var keys = sync.OnceValue(func() (names []permissions.Server) {
	for _, server := range Servers() {
		names = append(names, permissions.Server(server.Key()))
	}
	return names
})

// Find is the one of the five that has this name in a config.
func Find(key string) (tool.Server, bool) {
	at := slices.Index(keys(), permissions.Server(key))
	if at < 0 {
		return tool.Server{}, false
	}
	return Servers()[at], true
}

// CallText names what a rule is about as people know it: a tool without its server.
func CallText(rule permissions.Rule) string {
	for _, server := range Keys() {
		if tool, ok := strings.CutPrefix(rule.Action, server.Action("")); ok && tool == permissions.Any {
			return string(server)
		} else if ok {
			return tool
		}
	}
	return permissions.Key(rule.Action)
}

// Serves reports whether an entry starts Pantheon's server of its name, and with which options.
func Serves(entry opencode.Entry) (tool.Options, bool) {
	if entry.Item == nil || entry.Value.Get("type").Text() != "local" {
		return tool.Options{}, false
	}
	command, ok := launch.Parse(entry.Command())
	if _, ours := Find(entry.Key()); !ours || !ok || !command.Serves(entry.Key()) || !command.NamesPantheon() && !isSelf(command.Program) {
		return tool.Options{}, false
	}
	options, _ := command.Options()
	return options, true
}

func isSelf(program string) bool {
	self, err := os.Executable()
	return err == nil && paths.Same(self, program)
}
