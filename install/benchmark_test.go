package install

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkPlan(b *testing.B) {
	b.Run("first install", func(b *testing.B) {
		s := newScratch(b, b.TempDir(), nil)
		for b.Loop() {
			over(b, NewPlan(s.Scope), installWith(Options{}))
		}
	})
	for _, agents := range []int{0, 14, 140} {
		s := newScratch(b, b.TempDir(), nil)
		for i := range agents {
			s.write(fmt.Sprintf(".pantheon/agents/agent%d.md", i), scout)
		}
		s.install(Options{})
		b.Run(fmt.Sprintf("nothing to do/own=%d", agents), func(b *testing.B) {
			for b.Loop() {
				over(b, NewPlan(s.Scope), installWith(Options{}))
			}
		})
		b.Run(fmt.Sprintf("check/own=%d", agents), func(b *testing.B) {
			for b.Loop() {
				_, err := Check(NewPlan(s.Scope))
				must(b, err)
			}
		})
	}
}

// BenchmarkGrowth plans a first install and a second at a usual size and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	each := func(n int, format string) string {
		lines := make([]string, n)
		for i := range lines {
			lines[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(lines, ", ")
	}
	patterns := func(yours, its int) (string, string) {
		return `{"permission": {"bash": {` + each(yours, `"*x%d*": "deny"`) + `}}}`, "permission:\n  bash: {" + each(its, `"run%d *": allow`) + "}"
	}
	const local = `{"type": "local", "command": ["x"]}`
	for _, c := range []struct {
		name  string
		usual int
		files func(n int) (config, agent string)
	}{
		{"your patterns", 100, func(n int) (string, string) { return patterns(n, 30) }},
		{"an agent's patterns", 100, func(n int) (string, string) { return patterns(30, n) }},
		{"both patterns", 30, func(n int) (string, string) { return patterns(n, n) }},
		{"tools", 400, func(n int) (string, string) {
			return `{"mcp": {"s": ` + local + `}}`, "mcp_tools:\n  s: [" + each(n, "t%d") + "]"
		}},
		{"servers", 75, func(n int) (string, string) {
			return `{"mcp": {` + each(n, `"s%dx": `+local) + `}}`, "mcp_tools: {" + each(n, "s%dx: [a, b]") + "}"
		}},
		{"values", 25_000, func(n int) (string, string) { return `{"a": [` + each(n, "%d") + `]}`, "mcp_tools:" }},
	} {
		for _, n := range []int{c.usual, 10 * c.usual} {
			b.Run(fmt.Sprintf("%s=%d", c.name, n), func(b *testing.B) {
				config, agent := c.files(n)
				s := newScratch(b, b.TempDir(), map[string]string{"opencode.json": config, scoutSource: agentFile(agent)})
				b.ReportAllocs()
				for b.Loop() {
					over(b, over(b, NewPlan(s.Scope), installWith(Options{Builtin: new(false)})), installWith(Options{}))
				}
			})
		}
	}
}
