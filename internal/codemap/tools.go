package codemap

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

// indexPatience keeps code_index within the time that hosts give a tool.
const indexPatience = 20 * time.Second

type indexArgs struct {
	Path  string `json:"path" desc:"A file or folder in the project. Default: all of it."`
	Force bool   `json:"force" default:"false" desc:"Also read files that look unchanged."`
}

type queryArgs struct {
	Query string `json:"query" required:"true" desc:"A name such as parseConfig or Server.Close, or a few words."`
	Type  string `json:"type" desc:"Only this type: function, method, class, struct, interface, trait, enum, type, const, variable, macro or module."`
	Limit int    `json:"limit" default:"10" desc:"How many results, 1 to 50."`
}

type neighborsArgs struct {
	EntityID string `json:"entity_id" required:"true" desc:"An id from code_query; or a file's path, or a name that only one entity has."`
	Depth    int    `json:"depth" default:"1" desc:"How many steps to follow, 1 to 3."`
	Relation string `json:"relation" desc:"Only one of contains, within, calls, called_by, possible_callers, possible_callees, inherits, inherited_by, imports, imported_by."`
	Offset   int    `json:"offset" min:"0" desc:"Pass over this many, as a note told you."`
}

// Tools declares code_index, code_query and code_neighbors, which the memory server offers.
func Tools() []tool.Tool {
	return []tool.Tool{
		tool.New(tool.Spec{
			Name: "code_index", Scope: tool.Operator, Hints: tool.Hints{Idempotent: true},
			Description: "Bring the project's code map up to date and count its files. code_query and code_neighbors do this by themselves.",
		}, codeIndex),
		tool.New(tool.Spec{
			Name: "code_query", Scope: tool.Read, Hints: tool.Reads(),
			Description: "Find definitions by name or words, with file, lines, signature and doc comment. " +
				"Covers Go, Python, TypeScript, JavaScript (also in Vue and Svelte), Rust and Java, as the files are now.",
		}, codeQuery),
		tool.New(tool.Spec{
			Name: "code_neighbors", Scope: tool.Read, Hints: tool.Reads(),
			Description: "Show what an entity contains, imports, inherits from and calls, and what does so to it. " +
				"Calls that match only by name are listed apart as possible. A missing relation does not prove that code is unused.",
		}, codeNeighbors),
	}
}

// What the caller can fix is an ordinary result with an "error" member, as the Python server's clients expect.

func codeIndex(ctx context.Context, call *tool.Call, args indexArgs) (tool.Result, error) {
	var report Report
	m, err := For(call)
	if err == nil {
		m.Patience = indexPatience
		report, err = m.Index(ctx, args.Path, args.Force)
	}
	if err == nil {
		return tool.Object(report), nil
	}
	return tool.Object(struct {
		Error   string `json:"error"`
		Indexed int    `json:"indexed"`
		Skipped int    `json:"skipped"`
	}{Error: err.Error()}), nil
}

func codeQuery(ctx context.Context, call *tool.Call, args queryArgs) (tool.Result, error) {
	m, err := For(call)
	if err != nil {
		return tool.Result{}, err
	}
	entities, note, err := m.Query(ctx, args.Query, args.Type, args.Limit)
	cut := ""
	for found := len(entities); !call.Fits(tool.List(entities)); {
		entities = entities[:len(entities)-1]
		cut = fmt.Sprintf(" Only the first %d of %d fit; narrow the query, or give a type.", len(entities), found)
	}
	return tool.List(entities).WithNote(strings.TrimSpace(note + cut)), err
}

func codeNeighbors(ctx context.Context, call *tool.Call, args neighborsArgs) (tool.Result, error) {
	var hood Answer
	m, err := For(call)
	if err == nil {
		hood, err = Survey(ctx, m, Question{args.EntityID, args.Depth, args.Relation, args.Offset, call.Options.Memory != ""})
	}
	if err == nil {
		return tool.Object(hood), nil
	}
	return tool.Object(struct {
		Error    string `json:"error"`
		EntityID string `json:"entity_id"`
	}{err.Error(), fmt.Sprintf("%.200s", args.EntityID)}), nil
}
