package install

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/links"
)

func TestEveryOldEntryFormIsHealed(t *testing.T) {
	const env = `"environment": {"K": "v"}`
	for name, config := range map[string]string{
		"flat":       `{"mcp": {"pantheon-memory": {"type": "local", "cwd": ".", "command": ["python3", "scripts/memory_mcp_server.py"], "enabled": false, ` + env + `}}}`,
		"renamed":    `{"mcp": {"servers": {"pantheon-memory": {"type": "local", "command": ["/v/python3", "/s/memory_mcp.py"], "disabled": true, ` + env + `}}}}`,
		"mcpServers": `{"mcpServers": {"pantheon-memory": {"type": "stdio", "command": "python3", "args": ["scripts/memory_mcp_server.py"], "env": {"K": "v"}, "disabled": true}}}`,
		"Windows":    `{"mcp": {"pantheon-memory": {"type": "local", "cwd": "C:\\p\\.opencode", "command": ["C:\\p\\.venv\\Scripts\\python.exe", "scripts\\memory_mcp.py"], "enabled": false, ` + env + `}}}`,
		"stray":      `{"mcp": {"servers": {"enabled": true, "pantheon-memory": {"type": "local", "command": ["python3", "memory_mcp.py"], "disabled": true, ` + env + `}}}}`,
		"twice": `{"mcpServers": {"pantheon-memory": {"command": "python3", "args": ["memory_mcp.py"]}},
			"mcp": {"pantheon-memory": {"type": "local", "command": ["python3", "memory_mcp.py"], "enabled": false, ` + env + `}}}`,
		"only a switch": `{"mcp": {"pantheon-memory": {"enabled": false, ` + env + `}}}`,
	} {
		s := withScout(t, config)
		s.install(Options{})
		s.wantSettled()
		for _, host := range opencode.Hosts() {
			servers := s.setup(host).Servers
			memory := servers["pantheon-memory"]
			command := []string{"serve", "memory"}
			if name == "only a switch" { // no server has run before
				command = append(command, "--memory", "project")
			}
			if memory.Item == nil || !slices.Equal(memory.Command()[1:], command) || memory.Enabled ||
				memory.Value.Get("environment", "K").Text() != "v" || memory.Value.Get("cwd") != nil || !servers["pantheon-vision"].Enabled {
				t.Errorf("%s on %s: %s", name, host, s.read("opencode.json"))
			}
		}
		if text := s.read("opencode.json"); strings.Contains(text, "python") || strings.Contains(text, "mcpServers") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestOldArgumentsKeepTheirEffectAndLeftoversAreListed(t *testing.T) {
	s := withScout(t, `{"mcp": {"pantheon-persistence": {"type": "local",
		"command": [".venv/bin/python3", "scripts/mcp_persistence.py", "--project-db", "/data/p.db", "--verbose"]}}}`)
	s.write("scripts/mcp_persistence.py", "pass\n")
	s.write(".venv/pyvenv.cfg", strings.Repeat("x", 2048))
	plan := s.install(Options{})
	s.wantSettled()
	if got := s.setup(1).Servers["pantheon-persistence"].Command()[1:]; !slices.Equal(got, []string{"serve", "persistence", "--project-db", "/data/p.db"}) {
		t.Errorf("got %q", got)
	}
	wantFinding(t, plan, "option-dropped", "--verbose")
	var leftovers []string
	for _, f := range plan.Findings {
		if f.Code == "leftover" {
			leftovers = append(leftovers, s.rel(f.File)+" "+f.Message)
		}
	}
	if len(leftovers) != 2 || !strings.HasPrefix(leftovers[0], "scripts") || !strings.Contains(leftovers[1], "2.0 KB") || s.read(".venv/pyvenv.cfg") == "" {
		t.Errorf("got %q", leftovers)
	}
}

func TestSomeoneElsesEntryIsKeptUnlessForced(t *testing.T) {
	s := withScout(t, "{\n  \"mcp\": {\n    \"pantheon-memory\": {\n      \"type\": \"local\", // mine\n      \"command\": [\"my-wrapper\", \"s3cret\"]\n    }\n  }\n}\n")
	before := s.tree()
	wantFinding(t, s.install(Options{}), "entry-foreign", "opencode.json:3", "--force")
	s.expect("build "+search+"=allow", "build pantheon-vision_vision_ocr=deny")
	s.install(Options{Force: true})
	s.expect("build " + search + "=deny")
	for name, text := range s.tree() {
		if strings.Contains(text, "s3cret") {
			t.Errorf("%s has the old entry", name)
		}
	}
	if s.uninstall(); !maps.Equal(s.tree(), before) {
		t.Errorf("got back %s", s.read("opencode.json"))
	}
}

func TestWrappingOurCommandOpensNothing(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{})
	s.edit(`"pantheon-memory"`, `[`, `["nice", `)
	wantFinding(t, s.install(Options{}), "entry-foreign")
	s.expect("build " + search + "=deny")
	wantFinding(t, s.uninstall(), "entry-kept", "pantheon-memory")
}

func TestTheConfigThatExistsIsEditedThroughItsLink(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{"../dots/oc.jsonc": "// only a comment\n"})
	must(t, os.Chmod(s.abs("../dots/oc.jsonc"), 0o600))
	if os.Symlink("../dots/oc.jsonc", s.abs("opencode.jsonc")) != nil {
		t.Skip("this system does not let us make links")
	}
	if _, err := planning.Preview(s.installing(Options{})); !errors.Is(err, finding.LinkOutside) {
		t.Errorf("a link that may be the repository's gave %v", err)
	}
	s.Env = s.Env.With(links.FollowVariable + "=1")
	wantFinding(t, s.install(Options{}), "link-followed", "dots")
	info, err := os.Stat(s.abs("../dots/oc.jsonc"))
	must(t, err)
	if _, err := os.Readlink(s.abs("opencode.jsonc")); err != nil || info.Mode().Perm()&0o077 != 0 || info.Size() < 100 || s.read("opencode.json") != "" {
		t.Errorf("link: %v, target: %v, tree: %v", err, info.Mode(), slices.Collect(maps.Keys(s.tree())))
	}
	if s.uninstall(); s.read("opencode.jsonc") != "// only a comment\n" {
		t.Errorf("got back %q", s.read("opencode.jsonc"))
	}
}

func TestWhatInstallCreatedIsGoneAfterUninstall(t *testing.T) {
	for _, files := range []map[string]string{nil, {"opencode.json": ""}, {"opencode.json": "{ }"}, {".opencode/opencode.jsonc": `{"mcp": null}`}} {
		s := newScratch(t, t.TempDir(), files)
		before := s.tree()
		s.install(Options{})
		if s.uninstall(); !maps.Equal(s.tree(), before) {
			t.Errorf("had %q, left %q", before, s.tree())
		}
	}
}
