package install

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/permissions"
)

func TestTheLockFollowsARenamedConfig(t *testing.T) {
	const config = `{"permission": {"pantheon-memory_*": "ask"}}`
	for _, name := range []string{"opencode.jsonc", ".opencode/opencode.json"} {
		for _, noMCP := range []bool{false, true} {
			s := withScout(t, config)
			s.install(Options{NoMCP: &noMCP})
			must(t, os.Rename(s.abs("opencode.json"), s.abs(name)))
			s.write(scoutSource, strings.Replace(scout, "memory_search", "memory_store", 1))
			s.install(Options{})
			s.wantSettled()
			s.expect("scout "+store+"=ask", "scout "+search+"=deny")
			if s.uninstall(); s.read(name) != config || s.read("opencode.json") != "" {
				t.Errorf("%s is left as %s", name, s.read(name))
			}
		}
	}
}

func TestALostLockIsAWarning(t *testing.T) {
	inBothForms(t, func(t *testing.T, form permissions.Host) {
		s := withScout(t, "{}")
		if f, lost := found(s.install(Options{Form: &form}), "lock-missing"); lost {
			t.Errorf("got %v", f)
		}
		must(t, os.Remove(s.LockPath()))
		wantFinding(t, s.install(Options{}), "lock-missing", "count as yours")
	})
}

func TestAMistypedRuleDoesNotMakeWayUnseen(t *testing.T) {
	s := withScout(t, `{"permission": {"pantheon-vision_*": "Deny"}}`)
	wantFinding(t, s.install(Options{}), "bad-value", `pantheon-vision_* was "Deny"`)
	s.wantSettled()
}

func TestPythonServersInAConfigThatNoInstallEditsAreAWarning(t *testing.T) {
	for _, name := range []string{".opencode/opencode.json", ".config/opencode/config.json"} {
		s := withScout(t, "{}")
		s.write("../home/"+name, `{"mcp": {"pantheon-memory": {"type": "local", "command": ["python3", "scripts/memory_mcp.py"]}}}`)
		wantFinding(t, s.install(Options{}), "other-python", "pantheon migrate")
	}
}

func TestUninstallNamesTheSettingsThatGoWithAnEntry(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{})
	s.edit(`"pantheon-memory"`, `"type"`, `"environment": {"A": "b"}, "type"`)
	wantFinding(t, s.uninstall(), "settings-removed", "pantheon-memory goes with your environment")
}

func TestUninstallBringsBackWhatForceReplacedBehindALink(t *testing.T) {
	s := withScout(t, "{}")
	s.write("dots/zeus.md", scout)
	must(t, os.MkdirAll(s.abs(".opencode/agents"), 0o755))
	if err := os.Symlink(s.abs("dots/zeus.md"), s.abs(".opencode/agents/zeus.md")); err != nil {
		t.Skip(err)
	}
	s.install(Options{Builtin: new(true), Force: true})
	if plan := s.uninstall(); s.read(".opencode/agents/zeus.md") != scout || !slices.Contains(plan.Steps, Step{Verb: "restored", What: "1 agent"}) {
		t.Errorf("%v left %s", plan.Steps, s.read("dots/zeus.md"))
	}
}

func TestStepsSayWhatAChangedFlagDid(t *testing.T) {
	s := withScout(t, "{}")
	s.install(Options{Builtin: new(true)})
	if steps := s.install(Options{Builtin: new(false)}).Steps; !slices.Contains(steps, Step{Verb: "removed", What: "rules for 14 agents"}) {
		t.Errorf("got %v", steps)
	}
	if steps := s.install(Options{NoMCP: new(true)}).Steps; len(steps) != 1 || !strings.HasSuffix(steps[0].What, "pantheon.lock") {
		t.Errorf("got %v", steps)
	}
}

func TestConvertedAgentFilesWithNoConfigDoNotRunOpenOnV1(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{scoutCopy: agentFile("mode: all", "permission:", "  edit: deny")})
	s.run(func() (*Plan, error) {
		plan := NewPlan(s.Scope)
		_, err := Migrate(plan, MigrateOptions{To: permissions.V2})
		return plan, err
	})
	if !strings.Contains(s.read(scoutCopy), "permissions:") {
		t.Errorf("got %s", s.read(scoutCopy))
	}
	s.expect("scout edit=deny")
}

func TestAProjectSaysThatItHidesAGlobalAgentSwitch(t *testing.T) {
	s := withScout(t, "{}")
	s.write("../home/.config/opencode/opencode.json", `{"agent": {"scout": {"disable": true}}}`)
	wantFinding(t, s.install(Options{}), "hides-global", "scout", "OpenCode 2")
	if s.setup(permissions.V1).Agents["scout"] != nil || s.setup(permissions.V2).Agents["scout"] == nil {
		t.Error("the note is not true")
	}
}
