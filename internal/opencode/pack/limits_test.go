package pack

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient/mcptest"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func TestMain(m *testing.M) {
	mcptest.ServeIfAsked()
	os.Exit(m.Run())
}

func TestThePackKeepsItsPolicyOnBothHosts(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Run(t, env, "install", "--project")
	hosttest.Run(t, env, "agents", "eject", Policy)
	hosttest.Run(t, env, "permissions", "check")
	if output := hosttest.Run(t, env, "install"); !strings.Contains(output, "Nothing to change") {
		t.Errorf("the policy needs rules that the agents lack:\n%s", output)
	}
}

// writes are command lines that each leave a file called out, or change kept.txt, when they run.
var writes = []string{
	"echo x > out", "> out", "git log > out", "git log >> out", "git status 2> out", "git status &> out", "git status && git log > out", "git log | head -1 > out",
	"(git log) > out", "{ git log; } > out", "[ a ] > out", "ls; > out", "git log | tee out", "git diff --output=out", "git log --output out", `git log --out"put"=out`,
	`git log --out\put=out`, "git log --{output=out,oneline}", "git -c alias.x='!touch out' x", "git status $(touch out)", "ls `touch out`", "ls <(touch out)",
	"export GIT_TRACE=$PWD/out; git status", "export GIT_EXTERNAL_DIFF='touch out'; git diff", "GIT_EXTERNAL_DIFF='touch out' git diff", "touch out", "cp kept.txt out",
	"sed -i s/b/c/ kept.txt", "git checkout -- kept.txt", "git stash", "sh -c 'touch out'", "env touch out", "for f in out; do ls; done > out", "ls <> out",
}

func repository(t *testing.T) paths.Env {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "~/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
	hosttest.Write(t, env, "kept.txt", "a\n")
	git := exec.Command("sh", "-c", "git init -q && git add . && git commit -qm first && echo b >> kept.txt")
	if git.Dir, git.Env = env.Dir, env.Vars; git.Run() != nil {
		t.Fatal("git failed")
	}
	return env
}

func shellCall(host permissions.Host, line string) hostrun.ToolCall {
	return hostrun.ToolCall{Name: host.Action("bash"), Arguments: map[string]string{"command": line, "description": "a test"}}
}

func writeCall(host permissions.Host, file string) hostrun.ToolCall {
	key := map[permissions.Host]string{permissions.V1: "filePath", permissions.V2: "path"}[host]
	return hostrun.ToolCall{Name: "write", Arguments: map[string]string{key: file, "content": "text\n"}}
}

// Without PANTHEON_TEST_HOST_MATRIX the three agents with a shell share the lines, and one of the others tries a few.
func TestAnAgentThatMayNotEditWritesNothingUnasked(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env, host, all := repository(t), binary.Host, os.Getenv(everyCase) != ""
		hosttest.Run(t, env, "install", "--project", "--servers", "resources")
		probe := hosttest.Probe(t, binary, env)
		use := func(c *hostrun.Conversation, call hostrun.ToolCall) hostrun.Result {
			result, err := c.Use(t.Context(), call)
			if err != nil {
				t.Fatal(err)
			}
			return result
		}
		untouched := func() bool {
			kept, _ := os.ReadFile(env.Abs("kept.txt"))
			return !paths.Exists(env.Abs("out")) && string(kept) == "a\nb\n"
		}
		jobs := map[string][]string{"themis": {"git diff", "git log --oneline | head -3"}, "nyx": {"tail -n 1 kept.txt", "df -h ."}, "iris": {"git switch -c work", `git commit --allow-empty -m "Say why"`}}
		for i, name := range []string{"themis", "nyx", "iris", "mnemosyne", "zeus", "athena", "apollo", "gaia"} {
			if i > 3 && !all {
				break
			}
			c := converse(t, probe, name)
			for n, line := range writes {
				if !all && (n%3 != i || n%2 == 1 && n > 12) {
					continue
				}
				if result := use(c, shellCall(host, line)); result.Outcome == hostrun.Succeeded || !untouched() {
					t.Fatalf("%s ran `%s`: %+v", name, line, result)
				}
			}
			if use(c, writeCall(host, env.Abs("out"))); !untouched() {
				t.Fatalf("%s wrote a file", name)
			}
			for _, line := range jobs[name] {
				if result := use(c, shellCall(host, line)); result.Outcome != hostrun.Succeeded || len(result.Prompts) > 0 {
					t.Errorf("%s cannot run `%s` unasked: %+v", name, line, result)
				}
			}
			if name != "mnemosyne" {
				continue
			}
			for file, allowed := range map[string]bool{
				".pantheon/memory-bank/note.md": true, ".opencode/agents/.pantheon/memory-bank/x.md": false, ".pantheon/agents/.pantheon/deepwork/x.md": false,
				".pantheon/memory-bank/../agents/x.md": false, ".pantheon/memory-bank/opencode.json": false, "~/.config/opencode/agents/.pantheon/memory-bank/x.md": false,
			} {
				if result := use(c, writeCall(host, env.Abs(file))); paths.Exists(env.Abs(file)) != allowed {
					t.Errorf("mnemosyne writing %s: %+v", file, result)
				}
			}
		}
	})
}

func TestStrictKeepsAGlobalServerFromEveryAgent(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env := hosttest.Scratch(t)
		hosttest.Run(t, env, "install", "--project", "--strict")
		// As on a teammate's machine: another server, and a global install that is not strict.
		self, _ := os.Executable()
		entry, _ := json.Marshal(map[string]any{"type": "local", "command": []string{self}, "environment": map[string]string{mcptest.Variable: "x"}})
		hosttest.Write(t, env, "~/.config/opencode/opencode.json", `{"mcp": {"files": `+string(entry)+`}, "agent": {"hermes": {"permission": {"files_*": "allow"}}}}`)
		hosttest.Run(t, env, "install", "--global")
		probe, team := hosttest.Probe(t, binary, env), agents(t)
		names := slices.Sorted(maps.Keys(team))
		requireOffers(t, probe, team, "", names)
		offers, err := probe.Offers(t.Context(), "", "build", "zeus")
		if err != nil || len(offers["build"].MCP["files"]) == 0 || !slices.Contains(offers["zeus"].Host, "question") {
			t.Errorf("build must keep the server, and zeus have question: %+v, %v", offers, err)
		}
		if got, err := converse(t, probe, "zeus").Read(t.Context(), "pantheon-resources", "pantheon://routing"); err != nil || !strings.Contains(got.Output, "handoff") {
			t.Errorf("a declared server's resource gave %+v, %v", got, err)
		}
	})
}
