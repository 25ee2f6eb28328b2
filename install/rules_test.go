package install

import (
	"maps"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

func withScout(t *testing.T, config string) scratch {
	return newScratch(t, t.TempDir(), map[string]string{"opencode.json": config, scoutSource: scout})
}

func inBothForms(t *testing.T, test func(t *testing.T, form permissions.Host)) {
	for _, form := range opencode.Hosts() {
		t.Run(form.String(), func(t *testing.T) { test(t, form) })
	}
}

func (s scratch) wantSettled() {
	s.t.Helper()
	if plan := s.install(Options{}); len(plan.Changes()) > 0 {
		s.t.Fatalf("another run changes:\n%s", plan.Diff())
	}
}

func TestAgentGetsExactlyWhatItDeclares(t *testing.T) {
	inBothForms(t, func(t *testing.T, form permissions.Host) {
		s := withScout(t, "{}")
		s.install(Options{Form: &form})
		s.expect("scout "+search+"=allow", "scout "+store+"=deny", "scout pantheon-vision_vision_ocr=allow", "scout edit=deny",
			"scout read mcp:pantheon-resources:x=deny", "scout opencode_read_mcp_resource pantheon-resources:x=deny",
			"scout read a.go=allow", "scout other_tool=allow", "build "+search+"=deny", "general "+search+"=deny")
		if starts := s.setup(permissions.V1).Starts(); starts != (form == permissions.V1) {
			t.Errorf("V1 starts: %v", starts)
		}
	})
}

func TestUsersRulesAreACeiling(t *testing.T) {
	for config, want := range map[string][]string{
		`{"permission": "ask"}`:                                     {"scout " + search + "=ask", "scout " + store + "=deny", "scout bash=ask"},
		`{"permission": {"bash": {"rm *": "deny"}}}`:                {"scout bash rm x=deny", "scout bash ls=allow"},
		`{"permission": {"mcp": {"pantheon-memory": "ask"}}}`:       {"scout " + search + "=ask", "scout pantheon-vision_vision_ocr=allow"},
		`{"tools": {"pantheon-vision_vision_ocr": false}}`:          {"scout pantheon-vision_vision_ocr=deny", "scout pantheon-vision_vision_analyze=allow"},
		`{"agent": {"scout": {"tools": {"*": false}}}}`:             {"scout " + search + "=deny", "scout bash=deny"},
		`{"permission": {"pantheon-memory_*": "ask"}}`:              {"scout " + search + "=ask", "build " + search + "=deny"},
		`{"agent": {"scout": {"permission": {"*_search": "ask"}}}}`: {"scout " + search + "=ask"},
	} {
		s := withScout(t, config)
		wantFinding(t, s.install(Options{}), "ceiling", "scout")
		s.expect(want...)
		s.wantSettled()
		s.expect(want...)
	}
}

func TestCeilingNoteNamesTheRulesLineAsWritten(t *testing.T) {
	s := withScout(t, "{\n  \"mcp\": {},\n  \"permission\": {\n    \"*_search\": \"ask\"\n  }\n}\n")
	note, _ := found(s.install(Options{}), "ceiling")
	if line := strings.Split(s.read("opencode.json"), "\n")[note.Line-1]; !strings.Contains(line, "*_search") {
		t.Errorf("line %d is %q", note.Line, line)
	}
}

func TestOurRuleMadeStricterStaysSoUntilLifted(t *testing.T) {
	inBothForms(t, func(t *testing.T, form permissions.Host) {
		s := withScout(t, "{}")
		s.install(Options{Form: &form})
		s.edit(search, "allow", "ask")
		edited := s.read("opencode.json")
		s.install(Options{})
		s.wantSettled()
		if s.read("opencode.json") != edited {
			t.Errorf("the edit was rearranged:\n%s", s.read("opencode.json"))
		}
		s.edit(search, "ask", "allow")
		s.install(Options{})
		s.expect("scout " + search + "=allow")
		s.edit(search, "allow", "deny")
		s.install(Options{})
		s.wantSettled()
		s.expect("scout " + search + "=deny")
	})
}

func TestOurDenyMadeLooserIsPutRight(t *testing.T) {
	inBothForms(t, func(t *testing.T, form permissions.Host) {
		s := withScout(t, "{}")
		s.install(Options{Form: &form})
		text := s.read("opencode.json")
		at := strings.LastIndex(text, "pantheon-memory_*")
		s.write("opencode.json", text[:at]+strings.Replace(text[at:], "deny", "allow", 1))
		wantFinding(t, s.install(Options{}), "undeclared-allow", "scout")
		s.expect("scout "+store+"=deny", "scout "+search+"=allow")
		s.wantSettled()
	})
}

func TestUsersKeyInAnAgentsBlockStaysTheirs(t *testing.T) {
	s := withScout(t, `{"agent": {"scout": {"permission": {"edit": {"*.md": "ask"}}}}}`)
	wantFinding(t, s.install(Options{}), "own-rule-loosened", "edit", "scout")
	s.expect("scout edit a.md=ask", "scout edit a.go=allow")
}

func TestRuleAddedBesideAnAgentsOwnDoesNotDropIt(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{Form: new(permissions.V2)})
	s.edit(`"action": "edit"`, "},", `}, {"action": "edit", "resource": "*.md", "effect": "allow"},`)
	wantFinding(t, s.install(Options{}), "rule-overruled", "*.md", "scout")
	s.expect("scout edit a.md=deny", "scout edit a.go=deny")
}

func TestGeneratedRulesOfTheOriginalAreReplaced(t *testing.T) {
	s := withScout(t, `{"agent": {"scout": {"permission": {
  "pantheon-memory_*": "deny", "pantheon_memory_*": "deny", "pantheon-vision_*": "deny", "pantheon_vision_*": "deny",
  "pantheon-memory_memory_store": "allow", "pantheon_memory_memory_store": "allow",
  "pantheon-memory_memory_search": "ask", "pantheon_memory_memory_search": "allow"
}}}}`)
	s.install(Options{})
	s.expect("scout pantheon-vision_vision_ocr=allow", "scout "+store+"=deny", "scout "+search+"=ask")
	if text := s.read("opencode.json"); strings.Contains(text, "pantheon_") {
		t.Errorf("a twin is left:\n%s", text)
	}
	s.edit(`"scout"`, `"pantheon-vision_*": "allow"`, `"pantheon-vision_*": "deny"`)
	s.install(Options{})
	s.wantSettled()
	s.expect("scout pantheon-vision_vision_ocr=deny")
}

func TestProjectClosesWhatAGlobalInstallGrants(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{".pantheon/agents/hermes.md": agentFile("mcp_tools:", "  pantheon-memory: [memory_list]")})
	global, err := GlobalScope(s.Env)
	must(t, err)
	scratch{t, global}.install(Options{})
	plan := s.install(Options{})
	s.expect("hermes "+search+"=deny", "hermes pantheon-code-mode_execute_code_script=deny", "hermes pantheon-memory_memory_list=allow",
		"hermes read mcp:pantheon-resources:x=deny", "zeus "+search+"=allow")
	for _, code := range []string{"access-exceeds", "access-short", "ceiling", "overrides-global", "hides-global"} {
		if f, ok := found(plan, code); ok {
			t.Errorf("unexpected %v", f)
		}
	}
}

func TestProjectResultDoesNotDependOnTheGlobalConfig(t *testing.T) {
	plain, s := withScout(t, "{}"), withScout(t, "{}")
	s.write("../home/.config/opencode/opencode.json", `{"permission": {"*_search": "deny"}, "mcp": {"pantheon-vision": {"enabled": false}}}`)
	s.write("../home/.config/opencode/agents/scout.md", agentFile("mode: all"))
	plain.install(Options{})
	plan := s.install(Options{})
	if !maps.Equal(plain.tree(), s.tree()) {
		t.Errorf("the project's files differ:\n%s", s.read("opencode.json"))
	}
	wantFinding(t, plan, "overrides-global", "*_search", "scout")
	wantFinding(t, plan, "hides-global", "pantheon-vision")
}

func TestRuleInAFileThatIsNotOursIsReported(t *testing.T) {
	text := agentFile("mode: all", "permission:", `  "*": allow`, "mcp_tools:", "  pantheon-memory: [memory_search]")
	s := newScratch(t, t.TempDir(), map[string]string{".opencode/agents/scout.md": text})
	wantFinding(t, s.install(Options{}), "access-exceeds", "scout.md:4", "memory_store")
	if s.read(".opencode/agents/scout.md") != text {
		t.Error("the file was rewritten")
	}
}

func TestThirdPartyServerIsRuledOnlyForAgentsThatNameIt(t *testing.T) {
	s := withScout(t, `{"mcp": {"my.git": {"type": "local", "command": ["x"]}, "my.git_hub": {"type": "local", "command": ["x"]}}}`)
	s.write(".pantheon/agents/clerk.md", agentFile("mcp_tools:", "  my.git:", "    - log"))
	wantFinding(t, s.install(Options{}), "prefix-collision", "my.git_hub")
	s.expect("clerk my_git_log=allow", "clerk my_git_push=deny", "scout my_git_push=allow", "build my_git_push=allow")
}

func TestChangingFormMovesOnlyWhatIsOurs(t *testing.T) {
	const config = "{\n  \"permission\": {\"webfetch\": \"deny\"}\n}\n"
	s := withScout(t, config)
	s.install(Options{})
	first := s.read("opencode.json")
	s.install(Options{Form: new(permissions.V2)})
	if text := s.read("opencode.json"); strings.Contains(text, `"agent"`) || !strings.Contains(text, `"servers"`) {
		t.Errorf("not in V2 form:\n%s", text)
	}
	s.expect("scout "+search+"=allow", "scout webfetch=deny")
	s.install(Options{Form: new(permissions.V1)})
	if text := s.read("opencode.json"); text != first {
		t.Errorf("got\n%s\nwant\n%s", text, first)
	}
	if s.uninstall(); s.read("opencode.json") != config {
		t.Errorf("left %s", s.read("opencode.json"))
	}
}

func TestInstallWithoutItsLockChangesNoRule(t *testing.T) {
	inBothForms(t, func(t *testing.T, form permissions.Host) {
		s := withScout(t, "{}")
		s.install(Options{Form: &form})
		s.write(".opencode/pantheon.lock", `{"version": 1}`)
		s.install(Options{})
		s.expect("scout "+search+"=allow", "scout "+store+"=deny", "scout pantheon-vision_vision_ocr=allow")
		s.wantSettled()
	})
}
