package install

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/permissions"
)

func withRules(bash string) string {
	return agentFile("permission:", "  bash: "+bash, "mcp_tools:", "  pantheon-memory: [memory_search]")
}

// checked is what `permissions check` would say.
func (s scratch) checked() *Workspace {
	w, err := Check(NewPlan(s.Scope))
	must(s.t, err)
	return w
}

func TestAConfigOrLockFromTheOtherSideOfAMergeLosesNoDenial(t *testing.T) {
	for _, stale := range []string{"opencode.json", ".opencode/pantheon.lock"} {
		inBothForms(t, func(t *testing.T, form permissions.Host) {
			s := newScratch(t, t.TempDir(), map[string]string{scoutSource: withRules("allow")})
			s.install(Options{Form: &form})
			kept := s.read(stale)
			s.write(".pantheon/agents/new.md", withRules("allow"))
			s.install(Options{})
			s.write(scoutSource, withRules("deny"))
			s.write(".pantheon/agents/new.md", withRules("deny"))
			if stale == "opencode.json" {
				s.install(Options{})
			}
			s.write(stale, kept)
			if len(s.checked().Drift) == 0 {
				t.Error("check passes")
			}
			s.install(Options{})
			s.expect("scout bash ls=deny", "new bash ls=deny", "new "+search+"=allow")
			s.wantSettled()
		})
	}
}

func TestAStricterPatternStaysAndFreezesNothing(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{scoutSource: withRules(`{"*": allow, "git push*": ask}`)})
	s.install(Options{})
	s.edit(`"scout"`, `"git push*": "ask"`, `"git push*": "ask", "rm *": "deny"`)
	if drift := s.checked().Drift; len(drift) > 0 {
		t.Errorf("drift: %v", drift)
	}
	s.write(scoutSource, withRules("ask"))
	s.install(Options{})
	s.expect("scout bash ls=ask", "scout bash rm x=deny")
	s.write(scoutSource, withRules("allow"))
	s.install(Options{})
	s.expect("scout bash git push=allow", "scout bash rm x=deny")
	if s.uninstall(); !strings.Contains(s.read("opencode.json"), `"rm *": "deny"`) || strings.Contains(s.read("opencode.json"), "allow") {
		t.Errorf("left %s", s.read("opencode.json"))
	}
}

func TestAWordThatIsStricterInPartKeepsTheFilesDenies(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{scoutSource: withRules("allow")})
	s.install(Options{})
	s.edit(`"scout"`, `"bash": "allow"`, `"bash": "ask"`)
	s.write(scoutSource, withRules(`{"*": allow, "git push*": deny}`))
	s.install(Options{})
	s.expect("scout bash ls=ask", "scout bash git push=deny")
	s.wantSettled()
}

func TestALooserKeyOfTheUsersWarnsAndWithNoLockFails(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{scoutSource: withRules("deny"), "opencode.json": `{"agent": {"scout": {"permission": {"bash": "allow"}}}}`})
	if f, _ := found(s.checked().Plan, "own-rule-loosened"); f.Severity != finding.Error {
		t.Errorf("with no lock: %+v", f)
	}
	s.install(Options{})
	s.wantSettled()
	s.expect("scout bash ls=allow")
	if f, _ := found(s.checked().Plan, "own-rule-loosened"); f.Severity != finding.Warning {
		t.Errorf("with one: %+v", f)
	}
}

func TestADamagedFileKeepsItsLimitsAndGainsNothing(t *testing.T) {
	for _, file := range []string{scoutSource, ".opencode/agents/scout.md"} {
		for i, spoil := range damages {
			s := newScratch(t, t.TempDir(), map[string]string{file: withRules("deny")})
			s.install(Options{})
			s.write(file, spoil(withRules("deny")))
			if plan := s.install(Options{}); !finding.Has(plan.Findings, finding.Error) || !finding.Has(s.checked().Findings, finding.Error) {
				t.Errorf("%s, damage %d is no error: %v", file, i, plan.Findings)
			}
			if s.setup(permissions.V2).Agents["scout"] != nil {
				s.expect("scout bash ls=deny", "scout "+search+"=deny")
			}
		}
	}
}

func TestAnAgentReadInPlaceIsWarnedOf(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{".opencode/agents/scout.md": withRules("allow"), "opencode.json": `{"permission": {"bash": {"git push*": "deny"}}}`})
	for _, plan := range []*Plan{s.install(Options{}), s.checked().Plan} {
		wantFinding(t, plan, "ceiling-cancelled", "git push*", "scout")
		wantFinding(t, plan, "allowlist-sent", ".pantheon")
	}
}

func TestTheUsersAskIsCopiedOnlyWhereItDecides(t *testing.T) {
	inBothForms(t, func(t *testing.T, form permissions.Host) {
		s := newScratch(t, t.TempDir(), map[string]string{
			scoutSource: withRules(`{"*": deny, "git *": allow}`), "opencode.json": `{"permission": {"bash": {"*.pem": "ask", "git log*": "allow", "rm *": "deny"}}}`,
		})
		s.install(Options{Form: &form})
		s.expect("scout bash git status=allow", "scout bash git add a.pem=ask", "scout bash git log a.pem=allow", "scout bash cat a.pem=deny")
		if text := s.read("opencode.json"); strings.Count(text, "rm *") != 1 {
			t.Errorf("copied without need:\n%s", text)
		}
	})
}

func TestTheV1FormOpensNothingInAV2Config(t *testing.T) {
	s := withScout(t, `{"permissions": [{"action": "*", "resource": "*", "effect": "allow"}]}`)
	s.install(Options{})
	s.install(Options{Form: new(permissions.V1)})
	s.expect("build "+store+"=deny", "scout "+search+"=allow")
}

func TestFormattedCopiesStillUpdateAndGo(t *testing.T) {
	const copied = ".opencode/agents/scout.md"
	s := newScratch(t, t.TempDir(), map[string]string{scoutSource: scout + "* one *thing*\n"})
	before := s.tree()
	s.install(Options{})
	s.format()
	if plan := s.install(Options{}); len(plan.Findings) > 1 {
		t.Errorf("after formatting: %v", plan.Findings)
	}
	s.write(scoutSource, strings.Replace(scout, "You look", "You dig", 1))
	wantFinding(t, s.checked().Plan, "agent-outdated", "scout.md")
	if s.install(Options{}); !strings.Contains(s.read(copied), "You dig") || !strings.Contains(s.read(".opencode/pantheon.lock"), "\r\n") {
		t.Errorf("the copy is %q", s.read(copied))
	}
	s.format()
	if s.uninstall(); len(s.tree()) != len(before) {
		t.Errorf("left %v", slices.Collect(maps.Keys(s.tree())))
	}
}

func TestAnOlderPackReplacesANewerOnlyWhenForced(t *testing.T) {
	const lock, zeus = ".opencode/pantheon.lock", ".opencode/agents/zeus.md"
	s := newScratch(t, t.TempDir(), nil)
	s.install(Options{})
	old := s.read(zeus)
	s.run(func() (*Plan, error) {
		state, err := owned.Open(NewPlan(s.Scope))
		must(t, err)
		state.Settings.BuiltinRelease++
		var files []File
		for name := range state.Lock.Agents {
			files = append(files, File{Path: state.CopyPath(name), Data: []byte(s.read(s.rel(state.CopyPath(name))) + "Newer.\n"), Noun: "agent"})
		}
		return state.Plan, errors.Join(state.SyncFiles("agents", files), state.Save())
	})
	newer := s.tree()
	if wantFinding(t, s.install(Options{}), "pack-newer"); !maps.Equal(newer, s.tree()) {
		t.Errorf("the newer pack was changed:\n%s", s.read(lock))
	}
	if s.install(Options{Force: true}); s.read(zeus) != old {
		t.Error("--force did not bring this pack back")
	}
}

func TestUninstallNamesWhatItLeavesDangling(t *testing.T) {
	s := withScout(t, `{"default_agent": "scout", "mcp": {"pantheon-memory": {"type": "local", "command": ["python3", "scripts/memory_mcp_server.py"]}}}`)
	s.install(Options{})
	plan := s.uninstall()
	wantFinding(t, plan, "left-dangling", "default_agent", "scout")
	wantFinding(t, plan, "not-restored", "Python")
}
