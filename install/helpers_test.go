package install

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// failer is a test, a benchmark or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// scratch is a project and a home in a folder of their own.
type scratch struct {
	t failer
	Scope
}

func newScratch(t failer, dir string, files map[string]string) scratch {
	root := filepath.Join(dir, "project")
	env := paths.Env{Dir: root, Vars: []string{"HOME=" + filepath.Join(dir, "home"), "USERPROFILE=" + filepath.Join(dir, "home")}}
	s := scratch{t, Scope{Env: env, Root: root}}
	must(t, os.MkdirAll(root, 0o755))
	for name, text := range files {
		s.write(name, text)
	}
	return s
}

func (s scratch) write(name, text string) {
	must(s.t, os.MkdirAll(filepath.Dir(s.abs(name)), 0o755))
	must(s.t, os.WriteFile(s.abs(name), []byte(text), 0o644))
}

func (s scratch) read(name string) string {
	data, err := opencode.Disk{}.Read(s.abs(name))
	must(s.t, err)
	return string(data)
}

// edit replaces the first old after anchor in the config.
func (s scratch) edit(anchor, old, now string) {
	s.t.Helper()
	before, after, _ := strings.Cut(s.read("opencode.json"), anchor)
	if !strings.Contains(after, old) {
		s.t.Fatalf("no %s after %s", old, anchor)
	}
	s.write("opencode.json", before+anchor+strings.Replace(after, old, now, 1))
}

// tree is every file's text, and "/" for each folder.
func (s scratch) tree() map[string]string {
	tree := map[string]string{}
	must(s.t, filepath.WalkDir(s.Root, func(path string, _ fs.DirEntry, err error) error {
		if tree[s.rel(path)] = "/"; err == nil && !paths.IsDir(path) {
			tree[s.rel(path)] = s.read(s.rel(path))
		}
		return err
	}))
	return tree
}

func (s scratch) installing(options Options) func() (*Plan, error) {
	return func() (*Plan, error) {
		plan := NewPlan(s.Scope)
		_, err := Install(plan, options)
		return plan, err
	}
}

func (s scratch) run(build func() (*Plan, error)) *Plan {
	s.t.Helper()
	plan, err := Run(context.Background(), s.Env, "test", build)
	must(s.t, err)
	return plan
}

func (s scratch) install(options Options) *Plan {
	s.t.Helper()
	return s.run(s.installing(options))
}

func (s scratch) uninstall() *Plan {
	s.t.Helper()
	return s.run(func() (*Plan, error) {
		plan := NewPlan(s.Scope)
		return plan, Uninstall(plan)
	})
}

func (s scratch) setup(host permissions.Host) *opencode.Setup {
	return (&opencode.Loader{Files: opencode.Disk{}, Env: &s.Env}).Resolve(host)
}

// expect holds decisions on each host that starts. A row is `AGENT ACTION[ RESOURCE]=EFFECT`.
func (s scratch) expect(rows ...string) {
	s.t.Helper()
	for _, host := range opencode.Hosts() {
		setup := s.setup(host)
		if !setup.Starts() {
			continue
		}
		for _, row := range rows {
			call, want, _ := strings.Cut(row, "=")
			words := append(strings.SplitN(call, " ", 3), permissions.Any)
			if got := setup.RulesOf(words[0]).Decide(host.Action(words[1]), words[2]); string(got.Effect) != want {
				s.t.Fatalf("%s: %s is %s, want %s\n%s", host, call, got.Effect, want, s.read("opencode.json"))
			}
		}
	}
}

func found(plan *Plan, code string) (finding.Finding, bool) {
	for _, f := range plan.Findings {
		if f.Code == code {
			return f, true
		}
	}
	return finding.Finding{}, false
}

func wantFinding(t failer, plan *Plan, code string, words ...string) {
	t.Helper()
	f, ok := found(plan, code)
	for _, word := range words {
		ok = ok && strings.Contains(f.Error()+" "+f.Fix, word)
	}
	if !ok {
		t.Fatalf("no %s with %q in %v", code, words, plan.Findings)
	}
}

func agentFile(frontmatter ...string) string {
	return "---\n" + strings.Join(frontmatter, "\n") + "\n---\nYou look things up.\n"
}

const (
	scoutSource = ".pantheon/agents/scout.md"
	search      = "pantheon-memory_memory_search"
	store       = "pantheon-memory_memory_store"
)

var scout = agentFile("permission:", "  edit: deny", "  bash: allow", "mcp_tools:", "  pantheon-memory: [memory_search]", "  pantheon-vision: all")

func (s scratch) abs(name string) string { return planning.Abs(s.Scope, name) }
func (s scratch) rel(path string) string { return planning.Rel(s.Scope, path) }
