package hosts_test

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

func remote(t *testing.T, name, header string) (string, error) {
	host, err := hosts.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	definition := opencode.Definition{URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": header}}
	return host.Fragment([]hosts.Server{{Name: "a.b", Definition: definition}})
}

func TestARemoteEntryIsSpeltInEachHostsWords(t *testing.T) {
	const url = `"https://example.com/mcp"`
	for host, want := range map[string]string{
		"codex":       `[mcp_servers."a.b"] url = ` + url + ` bearer_token_env_var = "T"`,
		"claude-code": `"type": "http", "url": ` + url + `, "headers": { "Authorization": "Bearer ${T}"`,
		"gemini":      `"httpUrl": ` + url + `, "headers": { "Authorization": "Bearer ${T}"`,
		"cursor":      `{ "url": ` + url + `, "headers": { "Authorization": "Bearer ${env:T}"`,
		"vscode":      `"servers": { "a.b": { "type": "http", "url": ` + url,
		"windsurf":    `"serverUrl": ` + url + `, "headers": { "Authorization": "Bearer ${env:T}"`,
		"opencode":    `"type": "remote", "url": ` + url + `, "enabled": true, "headers": { "Authorization": "Bearer {env:T}"`,
	} {
		if got, err := remote(t, host, "Bearer {env:T}"); err != nil || !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("%s: %s (%v)", host, got, err)
		}
	}
}

func TestAPlaceholderThatAHostCannotFillIsRefused(t *testing.T) {
	for host, header := range map[string]string{"codex": "Token {env:T}", "antigravity": "Bearer {env:T}", "cursor": "Bearer {file:t}"} {
		if got, err := remote(t, host, header); err == nil {
			t.Errorf("%s: %s", host, got)
		}
	}
}

func TestCodexListsOurEntriesAfterRewritingItsOwnFile(t *testing.T) {
	program := os.Getenv("PANTHEON_TEST_CODEX")
	if program == "" {
		t.Skip("PANTHEON_TEST_CODEX names no Codex CLI")
	}
	env := hosttest.Scratch(t)
	codex := func(args ...string) gjson.Result {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = env.Dir, env.Vars
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("codex %v: %v", args, err)
		}
		return gjson.ParseBytes(out)
	}
	hosttest.Write(t, env, "~/.codex/config.toml", "# mine\r\n[mcp_servers.pantheon-memory]\r\ncommand = 'python3'\r\nargs = ['scripts/memory_mcp.py']\r\n")
	hosttest.Run(t, env, "install", "--global", "--host", "codex", "--agent", "apollo")
	codex("mcp", "add", "theirs", "--", "true")
	if again := hosttest.Run(t, env, "install", "--global", "--host", "codex"); !strings.Contains(again, "Nothing to change") {
		t.Errorf("a second install: %s", again)
	}
	listed := codex("mcp", "list", "--json")
	if args := listed.Get(`#(name=="pantheon-memory").transport.args|@ugly`).Raw; len(listed.Array()) != 6 || args != `["serve","memory","--agent","apollo"]` {
		t.Errorf("listed %s", listed)
	}
	hosttest.Run(t, env, "uninstall", "--global")
	if names := codex("mcp", "list", "--json").Get("#.name").Raw; names != `["theirs"]` {
		t.Errorf("after uninstall: %s", names)
	}
}

func TestGeminiIsToldToPassTheKeysOn(t *testing.T) {
	host, _ := hosts.Find("gemini")
	text, err := host.Fragment(host.Own(install.Scope{Global: true}, "pantheon", hosts.Options{}))
	for server, key := range map[string]string{"vision": "PANTHEON_VISION_API_KEY", "code-mode": "OPENAI_API_KEY"} {
		if gjson.Get(text, "mcpServers.pantheon-"+server+".env."+key).Str != "${"+key+"}" || strings.Contains(text, "XDG") {
			t.Errorf("%s: got %s, %v", server, text, err)
		}
	}
}

func TestTheGlobalFileIsTheOneThatTheHostReads(t *testing.T) {
	env := hosttest.Scratch(t)
	want := func(name, file string) {
		t.Helper()
		host, _ := hosts.Find(name)
		if got, err := host.File(install.Scope{Env: env, Global: true}); got != env.Abs(file) {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	want("copilot", "~/.copilot/mcp-config.json")
	if runtime.GOOS != "windows" {
		want("devin", "~/.config/devin/mcp_config.json")
	}
	want("claude-code", "~/.claude.json")
	hosttest.Write(t, env, "~/.claude/.config.json", "{}")
	want("claude-code", "~/.claude/.config.json")
	env = env.With("CLAUDE_CONFIG_DIR=" + env.Abs("~/moved"))
	want("claude-code", "~/moved/.claude.json")
}

func TestAProjectsHTTPEntriesNameTheProject(t *testing.T) {
	env := hosttest.Scratch(t)
	host, _ := hosts.Find("claude-code")
	want := func(scope install.Scope, header, advised string) {
		t.Helper()
		entries, advice, err := host.ViaService(scope, hosts.ServiceOptions{})
		if err != nil || entries[0].Headers[servicestate.RootHeader] != header || !strings.Contains(advice, advised) {
			t.Errorf("got %v, %q, %v", entries, advice, err)
		}
	}
	want(install.Scope{Env: env, Global: true}, "", "--project or --root")
	want(install.Scope{Env: env, Root: env.Dir}, "", "No root holds")
	hosttest.Run(t, env, "service", "root", "add", "shop", env.Dir)
	want(install.Scope{Env: env, Root: env.Dir}, "shop", "")
	hosttest.Write(t, env, "web/a", "")
	want(install.Scope{Env: env, Root: env.Abs("web")}, "shop:web", "")
}
