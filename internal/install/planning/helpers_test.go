package planning

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratch is a project and a home in a folder of their own.
type scratch struct {
	t *testing.T
	Scope
}

// upgrading has a config and nothing else.
func upgrading(t *testing.T, config string) scratch {
	home, root := t.TempDir(), t.TempDir()
	s := scratch{t, Scope{Env: paths.Env{Dir: root, Vars: []string{"HOME=" + home, "USERPROFILE=" + home}}, Root: root}}
	s.write("opencode.json", config)
	return s
}

// upgraded has had one change, so that upgrade edits, creates and removes files.
func upgraded(t *testing.T) scratch {
	s := upgrading(t, `{"model": "a/b"}`)
	s.run(func() (*Plan, error) { return s.planWith("scout", "clerk") })
	return s
}

func (s scratch) upgrade() (*Plan, error) { return s.planWith("clerk", "scout") }

// planWith puts one agent in the place of another.
func (s scratch) planWith(agent, former string) (*Plan, error) {
	plan := NewPlan(s.Scope)
	return plan, errors.Join(
		plan.Write(s.abs("opencode.json"), []byte(agent), "test"),
		plan.Write(s.LockPath(), []byte(agent), "test"),
		plan.Write(s.abs(".opencode/agents/team/"+agent+".md"), []byte(agent), "test"),
		plan.Write(s.abs(".opencode/agents/team/"+former+".md"), nil, "test"),
	)
}

func (s scratch) abs(name string) string { return Abs(s.Scope, name) }

func (s scratch) write(name, text string) { must(s.t, os.WriteFile(s.abs(name), []byte(text), 0o644)) }

func (s scratch) read(name string) string {
	data, err := opencode.Disk{}.Read(s.abs(name))
	must(s.t, err)
	return string(data)
}

// tree is every file's text, and "/" for each folder.
func (s scratch) tree() map[string]string {
	tree := map[string]string{}
	must(s.t, filepath.WalkDir(s.Root, func(path string, entry fs.DirEntry, err error) error {
		if tree[Rel(s.Scope, path)] = "/"; err == nil && !entry.IsDir() {
			tree[Rel(s.Scope, path)] = s.read(path)
		}
		return err
	}))
	return tree
}

func (s scratch) run(build func() (*Plan, error)) *Plan {
	s.t.Helper()
	plan, err := Run(context.Background(), s.Env, "test", build)
	must(s.t, err)
	return plan
}
