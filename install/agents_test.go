package install

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

const scoutCopy = ".opencode/agents/scout.md"

func TestDoubtfulAllowlistGrantsNothingAndNamesTheLine(t *testing.T) {
	for _, c := range []struct{ yaml, code, words string }{
		{"mcp_tools:\n  pantheon-memory: [memory_serach]", "unknown-tool", `:3: pantheon-memory has no tool "memory_serach"; did you mean "memory_search"?`},
		{"mcp_tools:\n  pantheon-memory:\n    - memory_list\n    - " + search, "unknown-tool", `:5: pantheon-memory has no tool "` + search + `"; did you mean "memory_search"?`},
		{"mcp_tools:\n  pantheon-vision: [memory_search]", "unknown-tool", "a tool of pantheon-memory"},
		{"mcp_tools:\n  pantheon-memroy: all", "unknown-server", `:3: there is no server "pantheon-memroy"; did you mean "pantheon-memory"?`},
		{"mcp_tools:\n  memory: [memory_search]", "unknown-server", `"pantheon-memory"`},
		{"mcp_tools:\n  gihtub: all", "unknown-server", `"github"`},
		{"mcp_tools:\n  pantheon-memory: memory_search", "allowlist-shape", ":3:"},
		{"mcp_tools:\n  pantheon-memory: true", "allowlist-shape", ":3:"},
		{"mcp_tools:\n  pantheon-memory: [all]", "allowlist-shape", "without brackets"},
		{"mcp_tools:\n  pantheon-memory: ['memory_*']", "allowlist-shape", ":3:"},
		{"mcp_tools: [pantheon-memory]", "allowlist-shape", ":2:"},
		{"mcp_tools:\npantheon-memory: all", "allowlist-shape", "Indent it"},
		{"mcp-tools:\n  pantheon-memory: all", "allowlist-shape", `did you mean "mcp_tools"`},
		{"mcp_tools:\n  pantheon-memory: [memory_search", "agent-syntax", "clerk.md:"},
		{"mode: helper\nmcp_tools:\n  pantheon-memory: all", "bad-value", ":2: mode must be"},
	} {
		s := withScout(t, withGitHub)
		s.write(".pantheon/agents/clerk.md", agentFile(c.yaml))
		plan := s.install(Options{})
		wantFinding(t, plan, c.code, c.words)
		if f, _ := found(plan, c.code); f.Severity != finding.Error {
			t.Errorf("%v is no error", f)
		}
		s.expect("clerk "+search+"=deny", "scout "+search+"=allow")
	}
}

func TestOlderToolsAreWarnings(t *testing.T) {
	s := withScout(t, "{}")
	s.write(scoutSource, agentFile("mcp_tools:", "  pantheon-persistence: [kv_get, goal_get]", "  pantheon-memory: [memory_delete]"))
	plan := s.install(Options{})
	wantFinding(t, plan, "retired-tool", "kv_get")
	wantFinding(t, plan, "toolset-tool", "memory_delete", "--toolset full")
	if finding.Has(plan.Findings, finding.Error) {
		t.Errorf("got %v", plan.Findings)
	}
	s.expect("scout pantheon-persistence_goal_get=allow", "scout pantheon-memory_memory_delete=deny")
	s.install(Options{Toolset: new("full")})
	s.wantSettled()
	s.expect("scout pantheon-memory_memory_delete=allow")
	if text := s.read("opencode.json"); strings.Count(text, `"--toolset", "full"`) != 1 {
		t.Errorf("got %s", text)
	}
}

func TestSourceSavedAnyWayGivesTheSameRules(t *testing.T) {
	clean := withScout(t, "{}")
	clean.install(Options{})
	var utf16 strings.Builder
	for _, c := range []byte(scout) {
		utf16.Write([]byte{c, 0})
	}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + scout, "CRLF": strings.ReplaceAll(scout, "\n", "\r\n"), "tabs": strings.ReplaceAll(scout, "  ", "\t"),
		"blank first line": "\n" + scout, "UTF-16": "\xff\xfe" + utf16.String(), "capital": strings.Replace(scout, ": all\n", ": All\n", 1),
		"colon": strings.Replace(scout, "---\n", "---\ndescription: Use when: tests fail\n", 1),
	} {
		s := withScout(t, "{}")
		s.write(scoutSource, text)
		if s.install(Options{}); s.read("opencode.json") != clean.read("opencode.json") {
			t.Errorf("%s: got %s", name, s.read("opencode.json"))
		}
		if setup := s.setup(1); len(setup.Problems) > 0 {
			t.Errorf("%s: the copy has %v", name, setup.Problems)
		}
	}
}

func TestCopyHasAModeAndNothingForTheProvider(t *testing.T) {
	s := withScout(t, "{}")
	s.write(scoutSource, agentFile("name: Scout", "description: Looks # keenly", "skills: [a]", "tools:", "  bash: false", "mcp_tools: {}"))
	s.install(Options{})
	if got, want := s.read(scoutCopy), agentFile("description: Looks # keenly", "mode: all"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	s.expect("scout bash=deny")
}

func TestBrokenSourceLosesItsGrantsAndKeepsItsLimits(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{})
	s.write(scoutSource, agentFile("permission: {", "mcp_tools:"))
	s.install(Options{})
	s.expect("scout "+search+"=deny", "scout edit=deny")
	if s.read(scoutCopy) == "" {
		t.Error("the copy is gone")
	}
}

func TestEditedCopyKeepsItsTextAndFollowsItsSource(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{})
	edited := s.read(scoutCopy) + "Be brief.\n"
	s.write(scoutCopy, edited)
	s.write(scoutSource, strings.Replace(scout, "memory_search", "memory_store", 1)+"New text.\n")
	wantFinding(t, s.install(Options{}), "file-kept", "scout.md")
	s.expect("scout "+store+"=allow", "scout "+search+"=deny")
	if s.read(scoutCopy) != edited {
		t.Error("the edit is lost")
	}
	s.write(scoutCopy, agentFile("mode: all", "mcp_tools:", "  pantheon-memory: [memory_list]"))
	s.install(Options{})
	s.expect("scout "+store+"=deny", "scout pantheon-memory_memory_list=allow", "scout edit=deny")
}

func TestAgentThatLosesItsSourceGoesUnlessEdited(t *testing.T) {
	for _, edit := range []string{"", "Be brief.\n"} {
		s := withScout(t, "{}")
		s.install(Options{Pack: new(".pantheon")})
		s.write(scoutCopy, s.read(scoutCopy)+edit)
		s.write("other/agents/clerk.md", agentFile("mcp_tools: {}"))
		s.install(Options{Pack: new("other")})
		s.wantSettled()
		if s.expect("scout " + search + "=deny"); edit != "" {
			s.expect("scout edit=deny")
		} else if s.read(scoutCopy) != "" || strings.Contains(s.read("opencode.json"), "scout") {
			t.Errorf("scout is left: %s", s.read("opencode.json"))
		}
	}
}

func TestOriginalsAgentsAreReplacedOnlyOnRequest(t *testing.T) {
	original := agentFile("mode: all", "mcp_tools:", "  pantheon-memory: [memory_search, memory_store]")
	s := newScratch(t, t.TempDir(), map[string]string{".opencode/agents/hermes.md": original})
	before := s.tree()
	plan := s.install(Options{Force: true})
	wantFinding(t, plan, "differs-from-builtin", "lacks execute_code_script", "exceeds it by memory_store")
	wantFinding(t, plan, "original-agents", "--builtin --force")
	s.install(Options{Builtin: new(true)})
	s.expect("hermes "+store+"=allow", "zeus "+search+"=allow")
	s.install(Options{Builtin: new(true), Force: true})
	s.expect("hermes " + store + "=deny")
	if s.uninstall(); !maps.Equal(s.tree(), before) {
		t.Errorf("left %v", s.tree())
	}
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	s := withScout(t, "{\n  \"model\": \"a/b\"\n}\n")
	s.install(Options{})
	s.edit(`"mcp"`, "{", "{\n    \"mine\": {\"type\": \"local\", \"command\": [\"x\"]},")
	s.edit(`"permission"`, "{", "{\n    \"webfetch\": \"deny\", // no network")
	s.write(scoutCopy, s.read(scoutCopy)+"Be brief.\n")
	plan := s.uninstall()
	wantFinding(t, plan, "file-kept", "scout.md")
	wantFinding(t, plan, "data-kept", ".pantheon")
	s.expect("scout edit=deny", "build webfetch=deny")
	text := s.read("opencode.json")
	if strings.Contains(text, "pantheon") || !strings.Contains(text, `"mine"`) || !strings.Contains(text, "// no network") {
		t.Errorf("got %s", text)
	}
}

func TestUninstallWorksInAFreshCloneWithOtherLineEnds(t *testing.T) {
	const config = "{\n  \"permission\": {\n    // mine\n    \"pantheon-memory_*\": \"ask\"\n  }\n}\n"
	s := withScout(t, config)
	s.install(Options{Builtin: new(true)})
	clone := newScratch(t, t.TempDir(), nil)
	for name, text := range s.tree() {
		if text != "/" {
			clone.write(name, strings.ReplaceAll(text, "\n", "\r\n"))
		}
	}
	clone.wantSettled()
	clone.uninstall()
	if tree := clone.tree(); tree["opencode.json"] != strings.ReplaceAll(config, "\n", "\r\n") || tree[".opencode"] != "" {
		t.Errorf("left %q", tree)
	}
}

func TestUnusableLockIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		`{"version": 2, "files": []}`:                                    "newer",
		"{\n<<<<<<< ours\n}":                                             "pantheon.lock:2",
		`{"version": 1, "files": {"../x": {"digest": "0"}}}`:             `"../x"`,
		`{"version": 1, "files": {".git/HEAD": {}}}`:                     `".git/HEAD"`,
		`{"version": 1, "files": {".opencode/plugins/mine.js": {}}}`:     `mine.js`,
		`{"version": 1, "files": {".opencode/skills/../../go.mod": {}}}`: `go.mod`,
		`{"version": 1, "configs": {"package.json": {}}}`:                `package.json`,
		`{"version": 1, "folders": [".git/refs"]}`:                       `.git/refs`,
		`{"version": 1, "agents": {"../../x": {}}}`:                      `../../x`,
		`{"version": 1, "plugins": {"p": {"marketplace": "../x"}}}`:      `../x`,
		`{"version": 1, "servers": {"s": {"default": "allow"}}}`:         "ask or deny",
		`{"version": 1, "agents": {"a": {"permission": ["x y"]}}}`:       "not a rule",
	} {
		s := withScout(t, "{}")
		s.write(".opencode/pantheon.lock", text)
		var refusal finding.Finding
		if _, err := s.installing(Options{})(); !errors.As(err, &refusal) || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

const withGitHub = `{"mcp": {"github": {"type": "remote", "url": "https://example.com"}}}`

func TestASlipOpensNoOtherServer(t *testing.T) {
	for yaml, first := range map[string]bool{
		"mcp_tools:\n  githb: [get_issue]": true, "mcp_tools: [github]": true, "mcp_tools: github": true,
		"mcp_tool:\n  github: [get_issue]": false, "mcp_tools: true": false,
	} {
		s := withScout(t, withGitHub)
		if !first {
			s.write(scoutSource, agentFile("mcp_tools:", "  github: [get_issue]"))
			s.install(Options{})
		}
		s.write(scoutSource, agentFile(yaml))
		s.install(Options{})
		s.wantSettled()
		s.expect("scout github_delete_repo=deny", "scout github_get_issue=deny")
	}
}

func TestNoLongerNamingAnotherServerIsAWarning(t *testing.T) {
	s := withScout(t, withGitHub)
	s.write(scoutSource, agentFile("mcp_tools:", "  github: [get_issue]"))
	s.install(Options{})
	s.write(scoutSource, scout)
	wantFinding(t, s.install(Options{}), "server-opened", "scout no longer names github", "`github: []`")
}

func TestARuleAddedToACopyLeavesItsOtherLimits(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{})
	s.write(scoutCopy, agentFile("mode: all", "tools:", "  webfetch: false"))
	if f, loosened := found(s.install(Options{}), "own-rule-loosened"); loosened {
		t.Errorf("got %v", f)
	}
	s.expect("scout webfetch=deny", "scout edit=deny")
	s.write(scoutCopy, agentFile("mode: all", "permission:", "  edit:", "    '*.env': deny"))
	wantFinding(t, s.install(Options{}), "own-rule-loosened", "scout.md", "edit")
	s.wantSettled()
}

func TestADisabledAgentIsOffOnBothHosts(t *testing.T) {
	for _, config := range []string{`{"agent": {"scout": {"disable": true}}}`, `{"agents": {"scout": {"disabled": true}}}`} {
		s := withScout(t, config)
		if plan := s.install(Options{}); finding.Has(plan.Findings, finding.Warning) {
			t.Errorf("got %v", plan.Findings)
		}
		s.wantSettled()
		if s.setup(permissions.V1).Agents["scout"] != nil || s.setup(permissions.V2).Agents["scout"] != nil {
			t.Errorf("%s leaves scout on", config)
		}
		s.edit(`"scout"`, "true", "false")
		s.install(Options{})
		s.expect("scout edit=deny", "scout "+search+"=allow")
		s.write(scoutCopy, s.read(scoutCopy)+"Be brief.\n")
		s.edit(`"scout"`, "false", "true")
		wantFinding(t, s.install(Options{}), "agent-revived", "scout.md")
	}
}

// unlistable is a disk on which one folder cannot be read.
type unlistable struct {
	opencode.Disk
	dir string
}

func (u unlistable) List(dir string) ([]string, error) {
	if dir == u.dir {
		return nil, fs.ErrPermission
	}
	return u.Disk.List(dir)
}

func TestAnUnreadableSourceFolderStopsTheInstall(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{})
	if _, err := Install(NewPlanOver(s.Scope, unlistable{dir: s.abs(".pantheon/agents")}), Options{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestTwoSourcesOfOneAgentAreAWarning(t *testing.T) {
	s := withScout(t, "{}")
	s.write(".pantheon/agents/scout.agent.md", scout)
	wantFinding(t, s.install(Options{}), "agent-twice", "scout.agent.md: is not used")
}

func TestAFileThatCannotBeReadIsNotBlamedOnItsYAML(t *testing.T) {
	s := withScout(t, "{}")
	must(t, os.Truncate(s.abs(scoutSource), jsonc.MaxSize+1))
	if f, _ := found(s.install(Options{}), "agent-syntax"); !strings.HasPrefix(f.Message, "is larger than the limit") || f.Fix != "" {
		t.Errorf("got %+v", f)
	}
}
