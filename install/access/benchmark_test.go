package access_test

import (
	"fmt"
	"os/exec"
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

// BenchmarkCheck takes turns between whole commands, so that each meets the same load.
func BenchmarkCheck(b *testing.B) {
	builtin := team(b, 0)
	commands := []struct {
		name string
		env  paths.Env
		args []string
		best time.Duration
	}{
		{"version", builtin, []string{"version"}, time.Hour},
		{"builtin14", builtin, []string{"permissions", "check"}, time.Hour},
		{"own14", team(b, 14), []string{"permissions", "check"}, time.Hour},
		{"own140", team(b, 140), []string{"permissions", "check"}, time.Hour},
	}
	for b.Loop() {
		for i, command := range commands {
			cmd := exec.Command(hosttest.Pantheon(b), command.args...)
			cmd.Dir, cmd.Env = command.env.Dir, command.env.Vars
			start := time.Now()
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
			commands[i].best = min(command.best, time.Since(start))
		}
	}
	for _, command := range commands {
		b.ReportMetric(command.best.Seconds()*1000, "best-ms/"+command.name)
	}
}
