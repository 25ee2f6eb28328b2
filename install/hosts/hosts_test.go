package hosts_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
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
