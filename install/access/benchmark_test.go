package access_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// team installs that many agents of the project's own, or with 0 the 14 built-in ones.
func team(b *testing.B, agents int) paths.Env {
	env := hosttest.Scratch(b)
	for i := range agents {
		hosttest.Write(b, env, fmt.Sprintf(".pantheon/agents/agent%d.md", i), "---\ndescription: Works\npermission:\n  edit: deny\n  task: deny\nmcp_tools:\n"+
			"  pantheon-resources: all\n  pantheon-code-mode: [execute_code_script]\n  pantheon-memory: [memory_search, code_query]\n---\nWork well.\n")
	}
	hosttest.Run(b, env, "install", "--project")
	return env
}

// patterned commits a team with 200 patterns, which are the top level's or are shared out among each 14 agents, and then widens one agent.
func patterned(b *testing.B, agents int, atTop bool, policy string) paths.Env {
	env, words := hosttest.Scratch(b), strings.Fields("git npm go cargo make docker kubectl gh terraform pip")
	patterns := make([]string, 200)
	for i := range patterns {
		shape := []string{"%s sub%d *", "%s sub%d", "%s sub%d*", "%s * --flag%d"}[i%4]
		patterns[i] = fmt.Sprintf("%q: %q", fmt.Sprintf(shape, words[i%len(words)], i), []string{"allow", "ask", "deny"}[i%3])
	}
	if atTop {
		hosttest.Write(b, env, "opencode.json", `{"permission": {"bash": {"*": "ask", `+strings.Join(patterns, ", ")+"}}}")
	}
	write := func(i int, more string) {
		rules := "  bash: {" + strings.Join(append([]string{`"*": ask`}, patterns[i%14*200/14:(i%14+1)*200/14]...), ", ") + "}\n"
		if atTop {
			rules = ""
		}
		if i > 0 {
			rules += "  task: deny\n"
		}
		hosttest.Write(b, env, fmt.Sprintf(".pantheon/agents/agent%d.md", i), "---\ndescription: Works\nmode: all\npermission:\n  edit: {"+`"*": deny`+more+"}\n"+rules+
			"mcp_tools:\n  pantheon-resources: all\n  pantheon-memory: [memory_search, code_query]\n---\nWork well.\n")
	}
	for i := range agents {
		write(i, "")
	}
	hosttest.Write(b, env, ".pantheon/policy.yml", policy)
	hosttest.Run(b, env, "install", "--project")
	for _, args := range []string{"init -q", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm base"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = env.Dir, env.Vars
		if output, err := git.CombinedOutput(); err != nil {
			b.Fatal(err, string(output))
		}
	}
	write(3, `, "docs/*": allow`)
	hosttest.Run(b, env, "install", "--project")
	return env
}

const benchmarkPolicy = `rules:
  - {never: {action: bash, resource: "git push*"}, except: [agent5]}
  - {never: {action: edit}, agents: [agent1, agent2]}
  - ask_first: {action: "github_*delete*"}
  - {never_together: [{action: memory_store}, {action: bash}]}
`

type command struct {
	name string
	env  paths.Env
	args []string
}

func BenchmarkCheck(b *testing.B) {
	builtin, check := team(b, 0), []string{"permissions", "check"}
	inTurns(b, command{"version", builtin, []string{"version"}}, command{"builtin14", builtin, check}, command{"own14", team(b, 14), check}, command{"own140", team(b, 140), check})
}

// BenchmarkBaseWithPolicy has as its baseline a check of the same team with neither.
func BenchmarkBaseWithPolicy(b *testing.B) {
	for _, place := range []string{"agents", "top"} {
		b.Run(place, func(b *testing.B) {
			atTop, base := place == "top", []string{"permissions", "check", "--base", "HEAD", "--allow-widening"}
			inTurns(b, command{"plain14", patterned(b, 14, atTop, ""), base[:2]},
				command{"base14", patterned(b, 14, atTop, benchmarkPolicy), base}, command{"base140", patterned(b, 140, atTop, benchmarkPolicy), base})
		})
	}
}

// inTurns runs whole commands one after the other, so that each meets the same load. Their CPU time includes git's.
func inTurns(b *testing.B, commands ...command) {
	clock, cpu := make([][]time.Duration, len(commands)), make([][]time.Duration, len(commands))
	for b.Loop() {
		for i, command := range commands {
			cmd := exec.Command(hosttest.Pantheon(b), command.args...)
			cmd.Dir, cmd.Env = command.env.Dir, command.env.Vars
			start := time.Now()
			if output, err := cmd.CombinedOutput(); err != nil {
				b.Fatal(err, string(output))
			}
			clock[i], cpu[i] = append(clock[i], time.Since(start)), append(cpu[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
	}
	for i, command := range commands {
		b.ReportMetric(slices.Min(clock[i]).Seconds()*1000, "best-ms/"+command.name)
		b.ReportMetric(slices.Min(cpu[i]).Seconds()*1000, "cpu-ms/"+command.name)
	}
}
