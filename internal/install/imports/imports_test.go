package imports

import (
	"testing"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func TestEachScopeTakesItsOwnPartOfClaudeCodesFile(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "~/.claude.json", "\ufeff"+`{"mcpServers": {"everywhere": {"command": "x"}}, "projects": {`+
		jsonc.NewString(env.Dir).JSON()+`: {"mcpServers": {"here": {"command": "x"}}}, "/other": {"mcpServers": {"there": {"command": "x"}}}}}`)
	global, _ := install.GlobalScope(env)
	for want, scope := range map[string]install.Scope{"here": {Env: env, Root: env.Dir}, "everywhere": global} {
		w, err := Import(install.NewPlan(scope), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if _, has := w.Lock.Servers[want]; !has || len(w.Lock.Servers) != 1 {
			t.Errorf("want %s, got %v", want, w.Lock.Servers)
		}
	}
}

func TestOnlyAnotherHostsNamesAreForeign(t *testing.T) {
	env := hosttest.Scratch(t)
	for name, foreign := range map[string]bool{
		".mcp.json": true, "a/.Cursor/MCP.json": true, "~/.claude.json": true, ".codex/config.toml": true, ".claude/settings.json": true,
		"opencode.json": false, "config.json": false, "settings.json": false, "copy.mcp.json": false,
	} {
		if err := CheckNotForeign(env, env.Abs(name)); (err != nil) != foreign {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add(`{"a": {"command": "x", "env_vars": ["A"], "env": {"B": "${B:-c}"}}, "b": {"httpUrl": "https://${A}/sse", "http_headers": {"a": "b"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := jsonc.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, item := range doc.Root.Members() {
			server, err := Options{}.translate(install.NewPlan(install.Scope{}), entry{"mcp.json", item})
			if err == nil && len(server.Command) == 0 && server.URL == "" {
				t.Errorf("%s became a server that runs nothing", item.Value.JSON())
			}
		}
	})
}
