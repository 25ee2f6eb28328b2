package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// SessionMetaKey is where OpenCode 2 names the session in a request's _meta.
const SessionMetaKey = "ai.opencode/sessionID"

const codexThreadKey = "threadId"

// calledName carries a tool's name past the library's look-up.
type calledName string

// addTools gives the library one tool, to which every call is redirected. So
// the list can differ by caller, and a call to an unknown tool gets a result
// that a model can read instead of a protocol error.
func (e Endpoint) addTools(protocol *server.MCPServer, hooks *server.Hooks) {
	const only = "dispatch"
	protocol.AddTool(mcp.Tool{Name: only}, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := e.call(ctx, string(request.Params.Arguments.(calledName)), request.Params)
		if e.Done != nil {
			result = e.Done(ctx, result)
		}
		return onTheWire(result), nil
	})
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, request *mcp.CallToolRequest) {
		request.Params.Name, request.Params.Arguments = only, calledName(request.Params.Name)
	})
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = []mcp.Tool{}
		for t, call := range e.offered(ctx) {
			result.Tools = append(result.Tools, listed(t, call.Options.Toolset))
		}
	})
}

// offered yields the tools that the request's caller may use.
func (e Endpoint) offered(ctx context.Context) iter.Seq2[tool.Tool, *tool.Call] {
	return func(yield func(tool.Tool, *tool.Call) bool) {
		for _, s := range e.Servers {
			call, tools := e.NewCall(ctx, s), s.Tools
			if e.Dynamic != nil {
				tools = append(slices.Clip(tools), e.Dynamic(s)...)
			}
			for _, t := range tools {
				if call.Caller.MayCall(s, t, call.Options.Toolset) && !yield(t, call) {
					return
				}
			}
		}
	}
}

func (e Endpoint) call(ctx context.Context, name string, params mcp.CallToolParams) tool.Result {
	if lightened, ok := ctx.Value(argumentsKey{}).(json.RawMessage); ok {
		params.RawArguments = lightened
	}
	var names []string
	for t, call := range e.offered(ctx) {
		if t.Name == name {
			call.SessionID = cmp.Or(metaText(params, SessionMetaKey), gjson.GetBytes(params.RawArguments, "session_id").Str)
			call.OtherSession = cmp.Or(otherSession(metaText(params, codexThreadKey)), call.OtherSession)
			call.OnProgress = progress(ctx, params.Meta)
			return t.Run(ctx, call, params.RawArguments)
		}
		names = append(names, t.Name)
	}
	instead := "No tool of this server is open to you."
	if len(names) > 0 {
		instead = "You may call: " + strings.Join(names, ", ") + "."
	}
	return tool.Failure(fmt.Sprintf("unknown or forbidden tool %.80q%s\n%s", name, suggest.Hint(name, names), instead)).AsRefusal()
}

func metaText(params mcp.CallToolParams, key string) (text string) {
	if params.Meta != nil {
		text, _ = params.Meta.AdditionalFields[key].(string)
	}
	return text
}

func otherSession(id string) string {
	if id == "" {
		return ""
	}
	return "ses_" + id
}

func progress(ctx context.Context, meta *mcp.Meta) func(done, total float64, message string) {
	if meta == nil || meta.ProgressToken == nil {
		return nil
	}
	return func(done, total float64, message string) {
		params := map[string]any{"progressToken": meta.ProgressToken, "progress": done, "message": message}
		if total > 0 {
			params["total"] = total
		}
		// A client that cannot keep up loses a report, not the call.
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params)
	}
}

func listed(t tool.Tool, toolset string) mcp.Tool {
	return mcp.Tool{
		Name:           t.Name,
		Description:    t.Description,
		RawInputSchema: t.Schema(toolset),
		Annotations: mcp.ToolAnnotation{
			ReadOnlyHint:    &t.Hints.ReadOnly,
			DestructiveHint: &t.Hints.Destructive,
			IdempotentHint:  &t.Hints.Idempotent,
			OpenWorldHint:   &t.Hints.OpenWorld,
		},
	}
}

func onTheWire(result tool.Result) *mcp.CallToolResult {
	content := []mcp.Content{mcp.NewTextContent(result.Text)}
	if result.Note != "" {
		content = append(content, mcp.NewTextContent(result.Note))
	}
	return &mcp.CallToolResult{Content: content, RawStructuredContent: result.Structured, IsError: result.IsError}
}
