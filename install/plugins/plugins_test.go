package plugins_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func apply(t *testing.T, env paths.Env, change func(*plugins.Job) error) error {
	_, err := install.Run(t.Context(), env, "test", func() (*install.Plan, error) {
		plan := install.NewPlan(install.Scope{Env: env, Root: env.Dir})
		return plan, change(&plugins.Job{Plan: plan})
	})
	return err
}

func installPlugin(t *testing.T, env paths.Env, typed string, access ...install.Access) error {
	return apply(t, env, func(job *plugins.Job) error {
		_, err := job.Install(t.Context(), typed, access)
		return err
	})
}

func addServer(t *testing.T, env paths.Env, name string, access ...install.Access) {
	t.Helper()
	check(t, apply(t, env, func(job *plugins.Job) error {
		_, err := plugins.Add(job.Plan, plugins.Server{Name: name, Definition: opencode.Definition{Command: []string{"x"}}}, access, "")
		return err
	}))
}

func removeServer(t *testing.T, env paths.Env, name string) {
	t.Helper()
	check(t, apply(t, env, func(job *plugins.Job) error {
		_, err := plugins.Remove(job.Plan, name)
		return err
	}))
}

// fromMarketplace installs the plugin p from a marketplace that lists it with that source.
func fromMarketplace(t *testing.T, env paths.Env, source string) error {
	hosttest.Write(t, env, "~/shop/.claude-plugin/marketplace.json", `{"name": "shop", "plugins": [{"name": "p", "source": `+source+`}]}`)
	check(t, apply(t, env, func(job *plugins.Job) error { return job.AddMarketplace(t.Context(), "~/shop") }))
	return installPlugin(t, env, "p")
}

func read(t *testing.T, env paths.Env, name string) string {
	t.Helper()
	data, err := os.ReadFile(env.Abs(name))
	check(t, err)
	return string(data)
}

// wantEffects takes lines of "AGENT ACTION EFFECT [RESOURCE]", which must hold on each host that starts.
func wantEffects(t *testing.T, env paths.Env, cases ...string) {
	t.Helper()
	for _, host := range opencode.Hosts() {
		setup := (&opencode.Loader{Files: opencode.Disk{}, Env: &env}).Resolve(host)
		if host == permissions.V1 && !setup.Starts() {
			continue
		}
		for _, line := range cases {
			words := append(strings.SplitN(line, " ", 4), permissions.Any)
			if got := setup.RulesOf(words[0]).Decide(host.Action(words[1]), words[3]); string(got.Effect) != words[2] {
				t.Errorf("%s: wanted %s, got %+v", host, line, got)
			}
		}
	}
}

func TestAServerThatAsksOpensNothingThatWasDenied(t *testing.T) {
	for name, test := range map[string]struct {
		global, project string
		want            []string
	}{
		"plain":          {"{}", "{}", []string{"build s_t ask", "general s_t ask", "explore s_t deny"}},
		"V2 form":        {"{}", `{"permissions": []}`, []string{"build s_t ask", "explore s_t deny"}},
		"all denied":     {"{}", `{"permission": "deny"}`, []string{"build s_t deny", "explore s_t deny"}},
		"one tool":       {"{}", `{"permission": {"s_rm": "deny"}}`, []string{"build s_t ask", "build s_rm deny"}},
		"a tools map":    {"{}", `{"tools": {"s*": false}}`, []string{"build s_t deny"}},
		"one agent":      {"{}", `{"agent": {"plan": {"permission": {"*": "deny"}}}}`, []string{"build s_t ask", "plan s_t deny"}},
		"explore opened": {"{}", `{"agent": {"explore": {"permission": {"s_t": "allow"}}}}`, []string{"explore s_t allow", "explore s_u deny"}},
		"globally":       {`{"permission": {"*": "deny"}}`, "{}", []string{"build s_t deny"}},
		"one globally":   {`{"permission": {"s_rm": "deny"}}`, "{}", []string{"build s_rm deny"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := hosttest.Scratch(t)
			hosttest.Write(t, env, "~/.config/opencode/opencode.json", test.global)
			hosttest.Write(t, env, "opencode.json", test.project)
			addServer(t, env, "s")
			wantEffects(t, env, test.want...)
			if removeServer(t, env, "s"); read(t, env, "opencode.json") != test.project || paths.Exists(env.Abs(".opencode")) {
				t.Errorf("left %s", read(t, env, "opencode.json"))
			}
		})
	}
}

func TestAGrantStaysUnderTheUsersRules(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "opencode.json", `{"permission": {"s_rm": "ask"}}`)
	addServer(t, env, "other")
	addServer(t, env, "s", install.Access{Agent: "build"}, install.Access{Agent: "explore", Tools: []string{"t"}})
	wantEffects(t, env, "build s_t allow", "build s_rm ask", "plan s_t deny", "explore s_t allow", "explore s_u deny", "explore other_t deny")
}

func TestAGrantIsWrittenAsTheAllowlistIsAndComesOutAgain(t *testing.T) {
	for _, allowlist := range []string{
		"", "mcp_tools:\n", "mcp_tools: {}\n", "mcp_tools: {a: all}  # why\n", "mcp_tools: {\n  a: [x],\n}\n",
		"mcp_tools: # why\n    a:\n    - x\n    # more\n", "mcp_tools:\r\n  a: all\r\n", "mcp_tools:\n  first: []\n",
	} {
		env, file := hosttest.Scratch(t), ".opencode/agents/scout.md"
		text := "---\n" + allowlist + "mode: all\n---\nScout.\n"
		if strings.Contains(text, "\r") {
			text = strings.ReplaceAll(strings.ReplaceAll(text, "\r", ""), "\n", "\r\n")
		}
		hosttest.Write(t, env, file, text)
		hosttest.Write(t, env, "opencode.json", "{}")
		addServer(t, env, "first", install.Access{Agent: "build"})
		addServer(t, env, "2.0", install.Access{Agent: "scout", Tools: []string{"true"}})
		addServer(t, env, "second", install.Access{Agent: "scout"})
		wantEffects(t, env, "scout 2_0_true allow", "scout 2_0_u deny", "scout second_t allow", "scout first_t deny", "plan second_t deny")
		for _, name := range []string{"first", "2.0", "second"} {
			removeServer(t, env, name)
		}
		if got, config := read(t, env, file), read(t, env, "opencode.json"); got != text || config != "{}" {
			t.Errorf("%q came back as %q, with %s", text, got, config)
		}
	}
}

func TestAPluginsAgentGetsNoMoreThanItLists(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "opencode.json", `{"permission": {"webfetch": "deny"}}`)
	hosttest.Write(t, env, "~/p/.mcp.json", `{"db": {"command": "db"}}`)
	for name, limits := range map[string]string{
		"list": `tools: [Read, WebFetch, "Bash(git log:*)", "Edit(docs/**)", Task, mcp__plugin_p_db__look]`,
		"none": "tools: []", "slip": "allowed-tools: Read", "bare": "", "but": "disallowedTools: Write, Bash(rm:*), mcp__db__erase",
	} {
		hosttest.Write(t, env, "~/p/agents/"+name+".md", "---\n"+limits+"\n---\nWork.\n")
	}
	check(t, installPlugin(t, env, "~/p"))
	wantEffects(t, env, "p-list read allow a.go", "p-list read ask a.env", "p-list webfetch deny", "p-list bash allow git log -1", "p-list bash deny rm x",
		"p-list edit deny docs/a", "p-list task deny", "p-list p_db_look ask", "p-list p_db_erase deny", "p-none read deny", "p-list skill deny a",
		"p-but edit deny", "p-but bash deny rm x", "p-but bash allow ls", "p-but task deny", "p-but p_db_erase deny", "p-but p_db_look ask")
	if wantEffects(t, env, "p-slip edit deny"); paths.Exists(env.Abs(".opencode/agents/p-bare.md")) {
		t.Error("a file without frontmatter became an agent")
	}

	check(t, installPlugin(t, env, "~/p", install.Access{Agent: "p-list", Tools: []string{"look"}}))
	wantEffects(t, env, "p-list p_db_look allow", "p-list p_db_erase deny", "p-but p_db_look deny")

	// A file that the user has edited outlives the plugin, and must not lose its limits.
	hosttest.Write(t, env, ".opencode/agents/p-none.md", "---\nmode: subagent\n---\nMine.\n")
	check(t, apply(t, env, func(job *plugins.Job) error {
		_, err := plugins.RemovePlugin(job.Plan, "p")
		return err
	}))
	wantEffects(t, env, "p-none read deny")
}

func TestAnUpdateKeepsWhatTheUserSetInAnEntry(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "~/p/.mcp.json", `{"db": {"command": "one", "env": {"OLD": "1"}}}`)
	check(t, installPlugin(t, env, "~/p"))
	hosttest.Write(t, env, "opencode.json", strings.NewReplacer(`"enabled": true`, `"enabled": false`, `"OLD"`, `"MINE": "x", "OLD"`).Replace(read(t, env, "opencode.json")))
	hosttest.Write(t, env, "~/p/.mcp.json", `{"db": {"command": "two", "env": {"NEW": "2"}}}`)
	check(t, installPlugin(t, env, "~/p"))
	server, err := plugins.FindServer(env, "p.db")
	if check(t, err); server.Enabled || server.Address != "two" || fmt.Sprint(server.Environment) != "map[MINE:x NEW:2]" {
		t.Errorf("got %+v", server)
	}
}

func TestAPinnedCommitOfASubfolderIsWhatGetsInstalled(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "~/mono/tools/p/.mcp.json", `{"db": {"command": "pinned"}}`)
	// With this common setting, a checkout would run the repository's own hook.
	hosttest.Write(t, env, "~/.gitconfig", "[core]\nhooksPath = tools/p/hooks\n")
	hosttest.Write(t, env, "~/mono/tools/p/hooks/post-checkout", "#!/bin/sh\ntouch \"$HOME/ran\"\n")
	check(t, os.Chmod(env.Abs("~/mono/tools/p/hooks/post-checkout"), 0o755))
	pinned := commitAll(t, env, "~/mono")
	hosttest.Write(t, env, "~/mono/tools/p/.mcp.json", `{"db": {"command": "newer"}}`)
	commitAll(t, env, "~/mono")
	check(t, fromMarketplace(t, env, fmt.Sprintf(`{"source": "git-subdir", "url": %q, "path": "tools/p", "sha": %q}`, env.Abs("~/mono"), pinned)))
	if config := read(t, env, "opencode.json"); !strings.Contains(config, `"pinned"`) || plugins.Installed(env)[0].Commit != pinned || paths.Exists(env.Abs("~/ran")) {
		t.Errorf("got %s and %+v", config, plugins.Installed(env))
	}
}

func TestAnArchiveMustMatchItsSumAndStayInItsFolder(t *testing.T) {
	var served []byte
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(served) }))
	defer site.Close()
	defer func(client *http.Client) { http.DefaultClient = client }(http.DefaultClient)
	http.DefaultClient = site.Client()
	for _, test := range []struct{ extra, sum, refusal string }{
		{"p-1/a", "", ""}, {"p-1/a", "00", "sha256"}, {"../a", "", "leads out"},
	} {
		var archive bytes.Buffer
		files := zip.NewWriter(&archive)
		for name, text := range map[string]string{"p-1/.claude-plugin/plugin.json": `{"name": "p", "mcpServers": {"db": {"command": "db"}}}`, test.extra: ""} {
			file, err := files.Create(name)
			check(t, err)
			fmt.Fprint(file, text)
		}
		check(t, files.Close())
		served = archive.Bytes()
		err := fromMarketplace(t, hosttest.Scratch(t), fmt.Sprintf(`{"source": "archive", "url": %q, "sha256": "%s%x"}`, site.URL, test.sum, sha256.Sum256(served)))
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestAPluginPastTheSizeLimitIsRefused(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "~/p/model.bin", "")
	check(t, os.Truncate(env.Abs("~/p/model.bin"), 100<<20+1))
	if err := installPlugin(t, env, "~/p"); err == nil || !strings.Contains(err.Error(), "limit of 100 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAPluginWithTooManyServersIsRefused(t *testing.T) {
	env, servers := hosttest.Scratch(t), ""
	for i := range 51 {
		servers += fmt.Sprintf(`"s%d": {"command": "x"},`, i)
	}
	hosttest.Write(t, env, "~/p/.mcp.json", "{"+servers+"}")
	if err := installPlugin(t, env, "~/p"); err == nil || !strings.Contains(err.Error(), "the limit is 50") {
		t.Errorf("got %v", err)
	}
}

func TestATokenInASourceIsNotShown(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	err := installPlugin(t, hosttest.Scratch(t), strings.Replace(site.URL, "//", "//hunter2@", 1)+"/p.git")
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "cannot clone") {
		t.Errorf("got %v", err)
	}
}

func TestAPluginInTheRepositorySurvivesAFormatterAndNoEdit(t *testing.T) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, "p/.claude-plugin/plugin.json", `{"name":"p"}`)
	hosttest.Write(t, env, "p/commands/go.md", "* one *thing*\n")
	check(t, installPlugin(t, env, "./p"))
	locked := func(job *plugins.Job) error { _, err := job.InstallLocked(t.Context()); return err }
	hosttest.Write(t, env, "p/.claude-plugin/plugin.json", "{ \"name\": \"p\" }\r\n")
	hosttest.Write(t, env, "p/commands/go.md", "- one _thing_\r\n")
	check(t, apply(t, env, locked))
	hosttest.Write(t, env, "p/commands/go.md", "- another _thing_\r\n")
	if apply(t, env, locked) == nil {
		t.Error("other words passed for the locked plugin")
	}
}
