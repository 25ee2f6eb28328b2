// Package memory is the MCP server for long-term memories and the code map.
package memory

import (
	"context"
	"errors"
	"slices"

	"github.com/pantheon/pantheon/internal/codemap"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/memories"
)

// Server declares the memory server.
func Server() tool.Server {
	return tool.Server{
		Name:  "memory",
		Title: "pantheon-memory",
		Tools: slices.Concat(
			[]tool.Tool{storeTool(), searchTool(), recallTool(), forgetTool(), listTool(), statsTool()},
			codemap.Tools(),
			entryTools(),
			sessionTools(),
		),
		Resources: resources(),
	}
}

// allProjects is the argument that lifts `--memory project` for one call.
type allProjects struct {
	AllProjects bool `json:"all_projects" default:"false" desc:"Reach beyond this project."`
}

func (a allProjects) across() bool { return a.AllProjects }

// problem is how these tools have always failed: in an ordinary result.
type problem struct {
	Error string `json:"error"`
}

// declare makes a tool whose handler is given the store, and whose errors become a problem.
func declare[A any](spec tool.Spec, handle func(context.Context, *tool.Call, *memories.Store, A) (tool.Result, error)) tool.Tool {
	return tool.New(spec, func(ctx context.Context, call *tool.Call, args A) (tool.Result, error) {
		store, err := memories.Shared(call)
		if err != nil {
			return tool.Result{}, err
		}
		if wide, ok := any(args).(interface{ across() bool }); ok && wide.across() {
			store = store.Across()
		}
		result, err := handle(ctx, call, store, args)
		if err != nil {
			return tool.Object(problem{spec.Name + ": " + explain(err)}), nil
		}
		return cutToFit(call, result), nil
	})
}

// explain names the database without its path, which a remote client has no use for.
func explain(err error) string {
	if failure, ok := errors.AsType[*database.Error](err); ok {
		return "memory.db " + failure.Problem() + ". " + failure.Remedy()
	}
	return err.Error()
}

func clamp(n, least, most int) int { return min(max(n, least), most) }
