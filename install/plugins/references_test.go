package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// installFiles installs the plugin p. In its texts, ' stands for a backtick.
func installFiles(t *testing.T, files map[string]string) (env paths.Env, findings []finding.Finding) {
	env = hosttest.Scratch(t)
	for name, text := range files {
		hosttest.Write(t, env, "~/p/"+name, ticked(text))
	}
	check(t, apply(t, env, func(job *plugins.Job) error {
		_, err := job.Install(t.Context(), "~/p", nil)
		findings = job.Plan.Findings
		return err
	}))
	return env, findings
}

func ticked(text string) string { return strings.ReplaceAll(text, "'", "`") }

func TestAPluginStillFindsItsOwnParts(t *testing.T) {
	rows := [][2]string{
		{"Use p:plan, then /p:git:sync.", "Use p-plan, then /p-git-sync."},
		{"not-p:plan p:planet other:plan", "not-p:plan p:planet other:plan"},
		{"'/plan now', '/plan/a', the plan skill, a plan", "'/p-plan now', '/plan/a', the p-plan skill, a plan"},
		{`subagent_type: "rev", subagent_type=Explore, the 'rev' agent`, `subagent_type: "p-rev", subagent_type=explore, the 'p-rev' agent`},
		{"Subagent (general-purpose): a general-purpose tool", "Subagent (general): a general-purpose tool"},
		{"mcp__plugin_p_db__look mcp__db__* mcp__other__look", "p_db_look p_db_* mcp__other__look"},
		{"[a](../plan/steps.md#top), ../plan/SKILL.md.", "[a](../p-plan/steps.md#top), ../p-plan/SKILL.md."},
		{"'skills/plan/steps.md' ~/skills/plan/steps.md", "'../p-plan/steps.md' ~/skills/plan/steps.md"},
		{"[c](../../CONNECTORS.md) ../none.md ../../../out.md", "[c](_plugin/CONNECTORS.md) ../none.md ../../../out.md"},
		{"p:locked", "p:locked"},
	}
	text := "---\ndescription: Before p:plan\n---\n"
	for _, row := range rows {
		text += row[0] + "\n"
	}
	env, findings := installFiles(t, map[string]string{
		"skills/work/SKILL.md": text, "skills/work/run.sh": `cat "$DIR/../plan/steps.md" # p:plan`,
		"skills/plan/SKILL.md": "Plan.", "skills/plan/steps.md": "Then p:work.\r\n",
		"skills/locked/SKILL.md": "---\ndisallowed-tools: Bash\n---\n",
		"CONNECTORS.md":          "[more](docs/more.md) [plan](skills/plan/steps.md)", "docs/more.md": "[back](../CONNECTORS.md)",
		"commands/git/sync.md": "Sync.\nSee [c](../../CONNECTORS.md).", "agents/rev.md": "---\nname: rev\n---\nReview.", ".mcp.json": `{"db": {"command": "db"}}`,
	})
	got := read(t, env, ".opencode/skills/p-work/SKILL.md")
	for _, row := range append(rows, [2]string{"", `description: "Before p-plan"`}) {
		if !strings.Contains(got, "\n"+ticked(row[1])+"\n") {
			t.Errorf("want %s in\n%s", row[1], got)
		}
	}
	for name, want := range map[string]string{
		"p-plan/steps.md": "Then p-work.\r\n", "p-work/run.sh": `cat "$DIR/../p-plan/steps.md" # p:plan`,
		"p-work/_plugin/CONNECTORS.md": "[more](docs/more.md) [plan](../../p-plan/steps.md)", "p-work/_plugin/docs/more.md": "[back](../CONNECTORS.md)",
	} {
		if got := read(t, env, ".opencode/skills/"+name); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
	_, link, _ := strings.Cut(read(t, env, ".opencode/commands/p-git-sync.md"), "[c](")
	if !paths.Exists(strings.TrimSuffix(link, ").")) || !finding.DeadReference.In(findings) {
		t.Errorf("the command links %s; findings: %v", link, findings)
	}
	check(t, apply(t, env, func(job *plugins.Job) error {
		_, err := plugins.RemovePlugin(job.Plan, "p")
		return err
	}))
	if paths.Exists(env.Abs(".opencode")) {
		t.Error("removing left files")
	}
}

func TestArgumentsKeepTheirMeaningOrGetAWarning(t *testing.T) {
	rows := []struct {
		text, want string
		warns      bool
	}{
		{"$0 to $1, of $ARGUMENTS", "$1 to $2, of $ARGUMENTS\n$99\n", false},
		{"$ARGUMENTS[1] $ARGUMENTS[0]", "$2 $1\n$99\n", false},
		{"---\narguments: [issue, branch]\n---\n$branch $issues", "$2 $issues\n$99\n", false},
		{"Fix $1", "Fix $1", true},
		{"$0 costs $5", "$1 costs $6\n$99\n", true},
		{"It costs $0.50", "It costs $0.50", true},
		{"'''\nawk {print $0}\n'''", "'''\nawk {print $0}\n'''", true},
		{"'''!\ngit status\ngit diff\n'''", "!'git status\ngit diff'", false},
		{"wow!'date' and !'echo hi!'", "wow! 'date' and !'echo hi!'", false},
	}
	files := map[string]string{"skills/s/SKILL.md": "dirname $0"}
	for i, row := range rows {
		files[fmt.Sprintf("commands/c%d.md", i)] = row.text
	}
	env, findings := installFiles(t, files)
	warnings := fmt.Sprint(findings)
	for i, row := range rows {
		name := fmt.Sprintf("p-c%d", i)
		if got := read(t, env, ".opencode/commands/"+name+".md"); !strings.HasSuffix(got, "---\n"+ticked(row.want)) || strings.Contains(warnings, name+" (") != row.warns {
			t.Errorf("%q: got %q, with %s", row.text, got, warnings)
		}
	}
	if got := read(t, env, ".opencode/skills/p-s/SKILL.md"); !strings.HasSuffix(got, "\ndirname $0") || !strings.Contains(warnings, "p-s ($0)") {
		t.Errorf("the skill: got %q, with %s", got, warnings)
	}
}
