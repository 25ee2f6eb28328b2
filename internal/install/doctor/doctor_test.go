package doctor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func codesAndTexts(findings []finding.Finding) (texts []string) {
	for _, f := range findings {
		texts = append(texts, "\n"+f.Code+" "+f.Error())
	}
	return texts
}

func (c *clinic) wantCodes(findings []finding.Finding, codes ...string) {
	c.Helper()
	if !slices.EqualFunc(findings, codes, func(f finding.Finding, code string) bool { return f.Code == code }) {
		c.Errorf("want %v, got %v", codes, codesAndTexts(findings))
	}
}

func TestAHealthyInstallHasNoProblemInAnyScopeOrForm(t *testing.T) {
	for _, installs := range []string{"--project", "--global", "--global,--project", "--project --opencode-version v2", "--global --toolset full"} {
		t.Run(installs, func(t *testing.T) {
			t.Parallel()
			c := newClinic(t)
			for flags := range strings.SplitSeq(installs, ",") {
				run("install " + flags)(c)
			}
			if strings.Contains(installs, "v2") {
				c.remove("~/bin/opencode")
			}
			before := c.digest()
			c.wantCodes(c.problems("--fix"))
			if output := c.run("doctor"); strings.Count(output, "\n") > 14 || !strings.Contains(output, "pantheon-vision       3 tools") {
				t.Errorf("the doctor printed:\n%s", output)
			}
			if c.digest() != before {
				t.Error("the doctor changed a file")
			}
			hosttest.RequireNoProcess(t, c.env)
		})
	}
}

func TestOtherServersStartOnlyWithAll(t *testing.T) {
	c := healthy(t)
	c.set("mcp.other", `{"type": "local", "command": ["touch", "started"]}`)
	unchecked := slices.ContainsFunc(c.doctor(), func(f finding.Finding) bool { return f.Code == "not-checked" && strings.Contains(f.Message, "other") })
	if !unchecked || paths.Exists(c.env.Abs("started")) {
		t.Error("without --all, the server must be named and not started")
	}
	if c.wantCodes(c.problems("--all"), "server-failed"); !paths.Exists(c.env.Abs("started")) {
		t.Error("--all did not start it")
	}
}

func TestAFaultOnlyOneHostMindsFollowsWhatIsInstalled(t *testing.T) {
	c := healthy(t)
	c.write(jsonc2, `{"permissions": []}`)
	c.wantCodes(c.problems("--opencode-bin", "~/bin/opencode2"))
	c.remove("~/bin/opencode")
	c.script("~/.nvm/versions/node/v22.0.0/bin/opencode", "echo 1.19.5")
	if found := c.problems(); len(found) != 1 || found[0].Severity != finding.Warning {
		t.Errorf("a host off the PATH gives a warning, not %v", found)
	}
}

func TestFixRefusesToOpenWhatNoAgentDeclares(t *testing.T) {
	c := healthy(t)
	c.set("mcp.s", anyEntry)
	steps(replace(scoutFile, "]\n", "]\n  s: [look]\n"), reinstall, write(scoutFile, scout))(c)
	before := c.read(config)
	found := c.problems("--fix")
	if c.wantCodes(found, "fix-would-widen", "rules-drift"); c.read(config) != before || !strings.Contains(found[0].Message, "scout gains s_*") {
		t.Errorf("--fix must leave the config and name the gain: %v", found)
	}
}

func TestFixKeepsAStricterRuleAndCanBeUndone(t *testing.T) {
	c := healthy(t)
	c.set("agent.scout.permission.pantheon-memory_memory_search", `"ask"`)
	c.set(memory, "")
	broken := c.read(config)
	if c.wantCodes(c.problems("--fix", "--dry-run"), "entry-missing"); c.read(config) != broken {
		t.Error("a dry run wrote")
	}
	c.wantCodes(c.problems("--fix"))
	if decision := c.run("permissions", "explain", "scout", "memory_search"); !strings.Contains(decision, ": ask") {
		t.Errorf("--fix loosened the user's rule: %s", decision)
	}
	if c.run("restore"); c.read(config) != broken {
		t.Error("restore did not undo it")
	}
}

func TestFixHealsAPythonInstallWithoutAddingAgents(t *testing.T) {
	c := newClinic(t)
	c.write(config, `{"mcp": {"pantheon-memory": {"type": "local", "command": ["python3", "scripts/memory_mcp_server.py"]}}}`)
	if c.wantCodes(c.problems("--fix")); paths.Exists(c.env.Abs(".opencode/agents")) {
		t.Error("--fix installed agents")
	}
}

func TestTargetIsTheWorkingDirectory(t *testing.T) {
	c := healthy(t)
	c.set(memory, "")
	project := c.env.Dir
	c.env.Dir = c.env.Abs("~")
	c.wantCodes(c.problems("--target", project), "entry-missing")
}

// BenchmarkDoctor times the whole command, less the wait for a real host's version.
func BenchmarkDoctor(b *testing.B) {
	c := healthy(b)
	for b.Loop() {
		c.run("doctor")
	}
}
