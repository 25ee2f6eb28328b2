package team

import (
	"encoding/json"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/servers/codemode"
)

const echoScript = ".pantheon/code-mode/echo.sh"

func withScripts(t *testing.T) (*site, args) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts need sh")
	}
	t.Parallel()
	s := newSite(t, hosttest.Scratch(t), "")
	s.write(echoScript, "cat\n")
	s.write(".pantheon/code-mode/fail.sh", "echo broken >&2; exit 3\n")
	s.write(".pantheon/code-mode/new.sh", "true\n")
	must(must(codemode.Locate(tool.LocalCall(s.env, tool.Options{}, nil)))(t).Approve([]string{"echo.sh", "fail.sh"}, false))(t)
	return s.serve(), args{"name": "greet", "description": "Greets.", "script_name": "echo.sh", "input_schema": json.RawMessage(
		`{"type":"object","properties":{"who":{"type":"string"},"n":{"type":"integer"}},"required":["who"],"additionalProperties":false}`)}
}

func changed(base, changes args) args {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func TestASecondClientCallsANewToolUntilItsScriptIsEdited(t *testing.T) {
	s, greet := withScripts(t)
	adminToken, otherToken := s.token("admin", tool.Admin, "", "shop"), s.token("other", tool.Operator, "")
	admin, other := s.connect(adminToken), s.connect(otherToken)
	// The client opens its stream in the background, and only then can it hear.
	eventually(t, "the other client hears of the tool", func() bool {
		admin.ok("pantheon_register_tool", changed(greet, args{"replace": true}))
		select {
		case heard := <-other.heard:
			return heard.Method == mcp.MethodNotificationToolsListChanged
		case <-time.After(time.Second):
			return false
		}
	})
	if !slices.Contains(other.toolNames(), "greet") || slices.Contains(s.connect(s.token("reader", tool.Read, "", "shop")).toolNames(), "greet") {
		t.Error("greet is not listed for operators alone")
	}
	expect(t, other.ok("greet", args{"who": "$(touch x); 'é'"}), "who", `"$(touch x); 'é'"`)
	other.fails("greet", args{"n": "one"}, "missing property 'who'")
	s.connect(s.token("bound", tool.Operator, "hermes", "shop")).fails("greet", args{"who": "x"}, "unknown or forbidden")

	s.stop()
	admin, other = s.serve().connect(adminToken), s.connect(otherToken)
	expect(t, other.ok("greet", args{"who": "again"}), "who", `"again"`)
	s.write(echoScript, "echo edited\n")
	other.fails("greet", args{"who": "x"}, "has changed since it was approved")
	if entry := s.audited("greet", "has changed"); entry.Status != audit.Refused || entry.Client != "other" {
		t.Errorf("audited as %+v", entry)
	}
	expect(t, other.ok("pantheon_list_dynamic_tools", nil), `result.#(problem%"*has changed*").name`, `"greet"`)

	admin.ok("pantheon_register_tool", changed(greet, args{"name": "fail", "script_name": "fail.sh"}))
	other.fails("fail", args{"who": "x"}, "broken")
	admin.ok("pantheon_unregister_tool", args{"name": "greet"})
	other.fails("greet", args{"who": "x"}, "unknown or forbidden")
	s.edit(func(access *servicestate.Access) error { return access.RemoveRoot("shop") })
	other.fails("fail", args{"who": "x"}, "no longer in an approved root")
}

func TestABadRegistrationIsRefused(t *testing.T) {
	s, greet := withScripts(t)
	s.write("other.json", `{"type":"string"}`)
	admin := s.connect(s.token("admin", tool.Admin, "", "shop"))
	admin.ok("pantheon_register_tool", changed(greet, args{"name": "taken", "input_schema": `{"type": "object"}`}))
	for _, c := range []struct {
		change args
		want   string
	}{
		{args{"name": "Memory_Store"}, "reserved"},
		{args{"name": "pantheon_repo_info"}, "reserved"},
		{args{"name": "a b"}, "cannot name a tool"},
		{args{"name": "TAKEN"}, "replace: true"},
		{args{"description": " "}, "say what the tool does"},
		{args{"script_name": "new.sh"}, "pantheon script approve new.sh"},
		{args{"script_name": "../echo.sh"}, "not a script's name"},
		{args{"input_schema": args{"type": "string"}}, "must describe an object"},
		{args{"input_schema": args{"type": "object", "required": "who"}}, "not a valid JSON Schema"},
		{args{"input_schema": args{"type": "object", "$ref": "file://" + s.env.Abs("other.json")}}, "only inside the schema"},
		{args{"input_schema": args{"type": "object", "title": strings.Repeat("x", maxSchemaBytes)}}, "is over"},
	} {
		admin.fails("pantheon_register_tool", changed(greet, c.change), c.want)
	}
	admin.fails("pantheon_unregister_tool", args{"name": "pantheon_ask"}, "reserved")
	admin.fails("pantheon_unregister_tool", args{"name": "takn"}, `did you mean "taken"`)
	expect(t, admin.ok("pantheon_list_dynamic_tools", nil), "result.#.name", `["taken"]`)
}

func TestAScriptGetsOnlyTheValuesThatWereValidated(t *testing.T) {
	schema := must(inputSchema(`{"type":"object","properties":{"n":{"type":"integer"}}}`).compile())(t)
	if got := string(must(validated(schema, []byte(`{"n":"rm","n":9007199254740993}`)))(t)); got != `{"n":9007199254740993}`+"\n" {
		t.Errorf("got %s", got)
	}
}
