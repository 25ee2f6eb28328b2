// Package servers is the catalog of Pantheon's MCP servers, and serves one on stdio.
package servers

import (
	"fmt"
	"strings"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/servers/codemode"
	"github.com/pantheon/pantheon/servers/memory"
	"github.com/pantheon/pantheon/servers/persistence"
	"github.com/pantheon/pantheon/servers/resources"
	"github.com/pantheon/pantheon/servers/vision"
)

// Catalog lists the servers that install registers, by name. It opens no file.
func Catalog() []tool.Server {
	return []tool.Server{codemode.Server(), memory.Server(), persistence.Server(), resources.Server(), vision.Server()}
}

// Find returns the server with the given name ("memory") or key ("pantheon-memory").
func Find(name string) (tool.Server, error) {
	var names []string
	for _, server := range Catalog() {
		if name == server.Name || name == server.Key() {
			return server, nil
		}
		names = append(names, server.Name)
	}
	return tool.Server{}, fmt.Errorf("unknown server %q (there are %s)%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
}
