package dispatch_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

type echoArgs struct {
	Text    string   `json:"text" required:"unless-full" desc:"Say <this>."`
	Count   int      `json:"count" default:"5" min:"1" max:"50"`
	Big     *int64   `json:"big"`
	Version int      `json:"version" strict:"true"`
	Scope   string   `json:"scope" default:"project" enum:"project,global"`
	Loud    bool     `json:"loud"`
	Tags    []string `json:"tags"`
	Weight  float64  `json:"weight" toolset:"full"`
}

type sessionArgs struct {
	SessionID string `json:"session_id"`
}

func answer(name string, scope tool.Scope, result tool.Result, err error) tool.Tool {
	return tool.New(tool.Spec{Name: name, Scope: scope}, func(context.Context, *tool.Call, struct{}) (tool.Result, error) { return result, err })
}

func demo() tool.Server {
	echoValue := func(_ context.Context, _ *tool.Call, values map[string]string) (string, error) {
		return values["v"], nil
	}
	return tool.Server{Name: "demo", Title: "Demo", Tools: []tool.Tool{
		tool.New(tool.Spec{Name: "echo", Scope: tool.Read}, func(_ context.Context, _ *tool.Call, args echoArgs) (tool.Result, error) {
			return tool.Object(args), nil
		}),
		tool.New(tool.Spec{Name: "session", Scope: tool.Read}, func(_ context.Context, call *tool.Call, _ sessionArgs) (tool.Result, error) {
			return tool.Text(call.SessionID), nil
		}),
		tool.New(tool.Spec{Name: "wait", Scope: tool.Operator}, func(ctx context.Context, call *tool.Call, _ struct{}) (tool.Result, error) {
			call.Progress(1, 2, "half")
			<-ctx.Done()
			return tool.Text("cancelled"), nil
		}),
		answer("none", tool.Read, tool.List[int](nil).WithNote("try again"), nil),
		answer("null", tool.Operator, tool.Null(), nil),
		answer("fail", tool.Admin, tool.Result{}, errors.New("it broke")),
	}, Resources: []tool.Resource{
		{URI: "demo://one/{v}", Name: "one", Read: echoValue},
		{URI: "demo://path/{+v}", Name: "path", Read: echoValue},
		{URI: "demo://old", Name: "old", Toolset: tool.Full, Read: echoValue},
	}}
}

func TestArgumentsAreReadAsModelsSendThem(t *testing.T) {
	c := tooltest.New(t, demo())
	got := c.OK("echo", `{"text":"<a>","count":"7","big":9007199254740993,"loud":"true","tags":null,"scope":null}`)
	want := `{"text":"<a>","count":7,"big":9007199254740993,"version":0,"scope":"project","loud":true,"tags":null,"weight":0}`
	if got.Text != want || got.Get("big").Raw != "9007199254740993" {
		t.Errorf("got %+v", got)
	}
}

func TestAWrongCallSaysHowToCall(t *testing.T) {
	c := tooltest.New(t, demo())
	for args, want := range map[string]string{
		`{}`:                                    "echo: text is required\nusage: echo(text: string, count?: integer,",
		`[1]`:                                   "must be an object, not a list",
		`{"text":1}`:                            "text must be a string, not 1",
		`{"txet":""}`:                           `unknown argument "txet"; did you mean "text"?`,
		`{"text":"","weight":1}`:                `unknown argument "weight"`,
		`{"text":"","count":1.5}`:               "count must be an integer, not 1.5",
		`{"text":"","count":-1}`:                "count must be at least 1",
		`{"text":"","count":51}`:                "count must be at most 50",
		`{"text":"","big":9223372036854775808}`: "big must be an integer",
		`{"text":"","version":"1"}`:             `version must be an integer, not the string "1"`,
		`{"text":"","scope":"x"}`:               `scope must be one of "project", "global"`,
		`{"text":"","tags":["a",{}]}`:           "tags item 2 must be a string, not an object",
	} {
		if got := c.Call("echo", args); !got.IsError || !strings.Contains(got.Text, want) {
			t.Errorf("%s: got %+v, want %q", args, got, want)
		}
	}
	if got := c.Call("ecoh", nil); !got.IsError || !strings.Contains(got.Text, `did you mean "echo"?`) {
		t.Errorf("unknown tool: got %+v", got)
	}
}

func TestTheFullToolsetAddsArgumentsAndResources(t *testing.T) {
	c := tooltest.New(t, demo())
	if _, err := c.Read("demo://old"); err == nil || !strings.Contains(err.Error(), "-32002") {
		t.Errorf("default toolset: got %v", err)
	}
	c.Base.Options.Toolset = tool.Full
	if got := c.OK("echo", `{"weight":"0.5"}`); got.Get("weight").Num != 0.5 {
		t.Errorf("got %+v", got)
	}
	if _, err := c.Read("demo://old"); err != nil {
		t.Error(err)
	}
}

func TestWhatAModelReadsIsNeverEmpty(t *testing.T) {
	c := tooltest.New(t, demo())
	for name, want := range map[string]tooltest.Reply{
		"none":    {Text: "[]\ntry again", Structured: `{"result":[],"note":"try again"}`},
		"null":    {Text: "null", Structured: `{"result":null}`},
		"session": {Text: `""`, Structured: `{"result":""}`},
		"fail":    {Text: "it broke", IsError: true},
	} {
		if got := c.Call(name, nil); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestTheSessionComesFromMetaBeforeTheArgument(t *testing.T) {
	c := tooltest.New(t, demo())
	for _, want := range []string{"ses_argument", "ses_meta"} {
		if got := c.OK("session", `{"session_id":"ses_argument"}`).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		c.Session = "ses_meta"
	}
}

func TestWhatACallerMayNotUseIsNeitherListedNorCallable(t *testing.T) {
	for _, tc := range []struct {
		caller           tool.Caller
		tools, templates string
	}{
		{tool.Caller{Scope: tool.Read}, `["echo","session","none"]`, `["one","path"]`},
		{tool.Caller{Scope: tool.Admin, Allowlist: tool.Allowlist{"pantheon-demo": {"echo"}}}, `["echo"]`, `["one","path"]`},
		{tool.Caller{Scope: tool.Admin, Allowlist: tool.Allowlist{}}, `[]`, `[]`},
		{tool.Caller{}, `[]`, `[]`},
	} {
		c := tooltest.New(t, demo())
		c.Base.Caller = tc.caller
		tools := c.Request("tools/list", nil).Get("result.tools.#.name").Raw
		templates := c.Request("resources/templates/list", nil).Get("result.resourceTemplates.#.name").Raw
		_, err := c.Read("demo://one/a")
		if tools != tc.tools || templates != tc.templates || !c.Call("null", nil).IsError || (err == nil) != (templates != "[]") {
			t.Errorf("%+v: tools %s, templates %s, read %v", tc.caller, tools, templates, err)
		}
	}
}

func TestResourceURIsNeedNoEscaping(t *testing.T) {
	c := tooltest.New(t, demo())
	for uri, want := range map[string]string{
		"demo://one/a b,c:d":       "a b,c:d",
		"demo://one/100%":          "100%",
		"demo://path/adr/é 1.md":   "adr/é 1.md",
		"demo://path/adr%2F%C3%A9": "adr/é",
	} {
		if got, err := c.Read(uri); got != want || err != nil {
			t.Errorf("%s: got %q, %v", uri, got, err)
		}
	}
}

func TestAnOverlongURIIsRefusedBeforeItIsMatched(t *testing.T) {
	c := tooltest.New(t, demo())
	for _, name := range []string{strings.Repeat("a", 3000), strings.Repeat("é", 500)} {
		if _, err := c.Read("demo://one/" + name); err == nil || !strings.Contains(err.Error(), "limit of 2048 bytes") {
			t.Errorf("%.10s…: got %v", name, err)
		}
	}
	name := strings.Repeat("é", 300)
	if got, err := c.Read("demo://one/" + name); got != name {
		t.Errorf("within the limit: got %q, %v", got, err)
	}
}
