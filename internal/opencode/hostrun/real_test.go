package hostrun_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

// With the argument "demo", the test binary is a small MCP server.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "demo" {
		os.Exit(m.Run())
	}
	demo := server.NewMCPServer("demo", "1")
	for _, name := range []string{"look", "break", "erase", "confirm"} {
		demo.AddTool(mcp.NewTool(name), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent("ran " + name)}, IsError: name == "break"}, nil
		})
	}
	demo.AddResource(mcp.NewResource("demo://note", "note"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: "demo://note", Text: "a note"}}, nil
	})
	_ = server.ServeStdio(demo)
}

func contents(t *testing.T, root string) map[string]string {
	all := map[string]string{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestAProbeSeesWhatAgentsCanDoAndLeavesNoTrace(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host hostrun.Binary) {
		env, ctx := hosttest.Scratch(t), t.Context()
		hosttest.Write(t, env, "opencode.jsonc", textfile.BOM+fmt.Sprintf(`
		{ // no $schema, which V1 wants to add
		  "mcp": {
		    "demo.one": {"type": "local", "command": [%[1]q, "demo"]},
		    "other": {"type": "local", "command": [%[1]q, "demo"]},
		    "servers": {"native": {"type": "local", "command": [%[1]q, "demo"]}, "odd": {"type": "local", "command": [%[1]q, "demo"], "timeout": 5000}}
		  },
		  "logLevel": "INFO",
		  "permission": {"demo_one_*": "deny"}
		}`, must(os.Executable())(t)))
		hosttest.Write(t, env, ".opencode/agents/scout.md",
			"---\nmode: subagent\npermission:\n  demo_one_look: allow\n  demo_one_break: allow\n  demo_one_confirm: ask\n  task: allow\n---\nYou scout.\n")
		before := contents(t, filepath.Dir(env.Dir))
		probe := hosttest.Probe(t, host, env, "other", "native", "odd")

		for _, s := range must(probe.MCPServers(ctx))(t) {
			if (s.Status == "connected") != (s.Name == "demo.one") {
				t.Errorf("server %+v", s)
			}
		}
		agents := must(probe.Agents(ctx))(t)
		at := slices.IndexFunc(agents, func(a hostrun.Agent) bool { return a.Name == "scout" })
		if at < 0 || agents[at].Mode != "subagent" || agents[at].Rules.Decide("demo_one_confirm", "*").Effect != permissions.Ask {
			t.Errorf("agents %+v", agents)
		}
		if config := must(probe.Config(ctx))(t); !strings.Contains(string(config), "demo_one_*") {
			t.Errorf("config %s", config)
		}
		granted := map[string][]string{"demo.one": {"break", "confirm", "look"}}
		direct, delegated := must(probe.Offers(ctx, "", "scout", "build"))(t), must(probe.Offers(ctx, "build", "scout"))(t)
		if !reflect.DeepEqual(direct["scout"].MCP, granted) || !reflect.DeepEqual(delegated["scout"].MCP, granted) || len(direct["build"].MCP) != 0 {
			t.Errorf("offered %+v directly and %+v by delegation", direct, delegated)
		}
		if _, err := probe.Converse(ctx, "scuot"); err == nil || !strings.Contains(err.Error(), `did you mean "scout"`) {
			t.Errorf("an unknown agent gave %v", err)
		}

		parent := must(probe.Converse(ctx, "build"))(t)
		scout := must(parent.Delegate(ctx, "scout"))(t)
		for tool, want := range map[string]hostrun.Outcome{"look": hostrun.Succeeded, "break": hostrun.Failed, "erase": hostrun.Denied, "confirm": hostrun.Rejected} {
			got := must(scout.Call(ctx, "demo.one", tool, nil))(t)
			if ran := want == hostrun.Succeeded || want == hostrun.Failed; got.Outcome != want || strings.Contains(got.Output, "ran "+tool) != ran {
				t.Errorf("%s: %+v", tool, got)
			}
		}
		scout.AllowPrompts = true
		if got := must(scout.Call(ctx, "demo.one", "confirm", nil))(t); got.Output != "ran confirm" || len(got.Prompts) != 1 || got.Prompts[0].Action != "demo_one_confirm" {
			t.Errorf("an allowed prompt: %+v", got)
		}
		if got := must(scout.Read(ctx, "demo.one", "demo://note"))(t); got.Outcome != hostrun.Succeeded || !strings.Contains(got.Output, "a note") {
			t.Errorf("reading: %+v", got)
		}
		// The built-in routing rests on this.
		if _, err := scout.Delegate(ctx, "general"); err == nil || !strings.Contains(err.Error(), "depth limit") {
			t.Errorf("a subagent's delegation gave %v", err)
		}
		if err := errors.Join(scout.End(ctx), parent.End(ctx)); err != nil {
			t.Error(err)
		}

		if err := probe.Close(); err != nil {
			t.Error(err)
		}
		if after := contents(t, filepath.Dir(env.Dir)); !reflect.DeepEqual(after, before) {
			t.Errorf("files before: %q\nafter: %q", before, after)
		}
		hosttest.RequireNoProcess(t, env)
	})
}

func TestAConfigThatV1RefusesIsAnErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	host, env := hosttest.Host(t, permissions.V1), hosttest.Scratch(t)
	hosttest.Write(t, env, "opencode.json", `{"permissions": []}`)
	_, err := hosttest.Probe(t, host, env).Agents(t.Context())
	var refused *hostrun.RefusedError
	if !errors.As(err, &refused) || !strings.Contains(err.Error(), "opencode.json") || !strings.Contains(err.Error(), "permissions") {
		t.Errorf("got %v", err)
	}
}
