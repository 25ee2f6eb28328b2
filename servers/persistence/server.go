// Package persistence is the MCP server that keeps a session's checkpoints and
// goals, in the same SQLite files and tables as the Python server did.
package persistence

import "github.com/pantheon/pantheon/internal/mcp/tool"

// Server declares the persistence server.
func Server() tool.Server {
	return tool.Server{
		Name:  "persistence",
		Title: "pantheon-persistence",
		Tools: []tool.Tool{contextSave(), contextGet(), goalCreate(), goalGet(), goalUpdate(), goalDone()},
		Retired: []string{
			"kv_store", "kv_get", "kv_search", "kv_list", "kv_delete", "kv_delete_namespace", "kv_stats",
			"purge_expired", "context_list", "context_stats",
		},
	}
}
