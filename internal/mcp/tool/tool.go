// Package tool holds the types with which a server declares itself. A tool is
// declared once; serving, rule generation, scopes and the manual all read that
// declaration. Declaring does no work: schemas are built when first asked for.
package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"
)

// Full is the toolset that adds an older generation's tools and arguments.
const Full = "full"

// DefaultMaxRequestBytes limits one JSON-RPC message.
const DefaultMaxRequestBytes = 4 << 20

// Server is a named set of tools and resources.
type Server struct {
	Name            string // as in `pantheon serve NAME`
	Title           string // serverInfo.name
	Instructions    string // hosts put these into the prompt
	Tools           []Tool // of every toolset
	Resources       []Resource
	Retired         []string // tools that an older Pantheon had
	MaxRequestBytes int      // 0 means DefaultMaxRequestBytes
}

// Key is the server's name in a host's config, and so the prefix of its tools.
func (s Server) Key() string { return "pantheon-" + s.Name }

// RequestLimit is the size of the largest message that the server accepts.
func (s Server) RequestLimit() int { return max(s.MaxRequestBytes, DefaultMaxRequestBytes) }

// ToolNames lists the tools that are served with a toolset, in declared order.
func (s Server) ToolNames(toolset string) []string {
	var names []string
	for _, t := range s.Tools {
		if inToolset(t.Toolset, toolset) {
			names = append(names, t.Name)
		}
	}
	return names
}

func inToolset(needed, served string) bool { return needed == "" || needed == served }

// Hints tell a client what a call may do. The zero value is a tool that adds to local data.
type Hints struct {
	ReadOnly    bool
	Destructive bool
	Idempotent  bool
	OpenWorld   bool
}

// Spec is all that is known of a tool apart from its arguments and handler.
type Spec struct {
	Name        string
	Description string // OpenCode 2 may show only the first 120 characters
	Hints       Hints
	Scope       Scope  // the least that a token needs
	Toolset     string // "" or Full
}

// Tool is made by New or NewRaw.
type Tool struct {
	Spec
	schema func(toolset string) json.RawMessage
	run    func(context.Context, *Call, json.RawMessage) (Result, error)
}

// Handler does a tool's work. An error reaches the client as a failed call with the error's text.
type Handler[A any] func(ctx context.Context, call *Call, args A) (Result, error)

// New declares a tool whose arguments are the fields of the struct A:
//
//	type searchArgs struct {
//		Query string   `json:"query" required:"true" desc:"Words to look for."`
//		TopK  int      `json:"top_k" default:"5" desc:"How many results."`
//		TTL   *int64   `json:"ttl" min:"1" max:"31536000"`
//		Scope string   `json:"scope" default:"project" enum:"project,global"`
//		Rev   int64    `json:"expected_version" strict:"true"` // "1" is refused
//		Links []string `json:"links" toolset:"full"`           // unknown in other toolsets
//	}
//
// A field is a string, bool, integer, float, Argument, or a slice of or pointer
// to one; embedded structs are flattened. Null is the same as absent: the field
// keeps its default, or nil. So are "", [], {} and, unless min is 0, the number 0
// in an optional argument. A value past min or max is refused, not clamped.
// required:"unless-full" makes an argument optional in the Full toolset.
func New[A any](spec Spec, handle Handler[A]) Tool {
	params := sync.OnceValue(func() parameters { return parametersOf(reflect.TypeFor[A]()) })
	return Tool{
		Spec:   spec,
		schema: func(toolset string) json.RawMessage { return params().in(toolset).schema() },
		run: func(ctx context.Context, call *Call, raw json.RawMessage) (Result, error) {
			var args A
			if err := params().in(call.Options.Toolset).decode(spec.Name, raw, reflect.ValueOf(&args).Elem()); err != nil {
				return Result{}, err
			}
			return handle(ctx, call, args)
		},
	}
}

// NewRaw declares a tool whose schema is known only at run time. Its handler checks the arguments.
func NewRaw(spec Spec, schema json.RawMessage, handle Handler[json.RawMessage]) Tool {
	return Tool{Spec: spec, schema: func(string) json.RawMessage { return schema }, run: handle}
}

// Schema is the JSON Schema of the tool's arguments in a toolset.
func (t Tool) Schema(toolset string) json.RawMessage { return t.schema(toolset) }

// Run checks the arguments and calls the handler. Every failure is a Result.
func (t Tool) Run(ctx context.Context, call *Call, arguments json.RawMessage) Result {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	result, err := t.run(ctx, call, arguments)
	if err != nil {
		return Failure(err.Error())
	}
	return result
}

// Resource is a text that clients read by URI. It needs the Read scope.
type Resource struct {
	// URI may be a template: {name} stops at a slash, {+path} does not. No two may overlap.
	URI         string
	Name        string
	Description string
	Toolset     string // "" or Full
	// Read gets the template's values decoded, ".." included: it must confine
	// them. An error reaches the client as a JSON-RPC error.
	Read func(ctx context.Context, call *Call, values map[string]string) (string, error)
}

// NoResource is the error of a Read that finds nothing that it may show. Before 2026-07-28
// its text is sent as the content, as the Python servers did; that revision wants an error.
type NoResource string

func (n NoResource) Error() string { return string(n) }

// Reads are the hints of a tool that only looks at local data.
func Reads() Hints { return Hints{ReadOnly: true, Idempotent: true} }
