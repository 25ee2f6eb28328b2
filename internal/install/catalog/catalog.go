// Package catalog knows Pantheon's five servers by their names in a config.
package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// Resources has resources and no tools, so tool rules do not gate it.
const Resources permissions.Server = "pantheon-resources"

// Servers are the five.
var Servers = sync.OnceValue(servers.Catalog)

// Keys are the five's names in a config.
func Keys() (names []permissions.Server) {
	for _, server := range Servers() {
		names = append(names, permissions.Server(server.Key()))
	}
	return names
}

// Find is the one of the five that has this name in a config.
func Find(key string) (tool.Server, bool) {
	at := slices.IndexFunc(Servers(), func(s tool.Server) bool { return s.Key() == key })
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
