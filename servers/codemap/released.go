// Package codemap keeps the released names of the code map, which lies in internal/codemap.
package codemap

import (
	"github.com/pantheon/pantheon/internal/codemap"
	"github.com/pantheon/pantheon/internal/mcp/tool"
)

type (
	Entity       = codemap.Entity
	Map          = codemap.Map
	Neighborhood = codemap.Neighborhood
	Relation     = codemap.Relation
	Report       = codemap.Report
)

// For returns the map of a call's project.
func For(call *tool.Call) (Map, error) { return codemap.For(call) }

// Tools declares code_index, code_query and code_neighbors.
func Tools() []tool.Tool { return codemap.Tools() }
