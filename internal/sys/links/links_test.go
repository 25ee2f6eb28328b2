package links

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestOnlyTheUsersOwnLinksLeadOut(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	root := filepath.Join(dir, "project")
	if err := errors.Join(err, os.MkdirAll(filepath.Join(root, "src"), 0o755)); err != nil {
		t.Fatal(err)
	}
	env := paths.Env{Dir: root, Vars: []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}}
	for name, target := range map[string]string{
		"out": "..", "absolute": dir, "dangling": "../new", "hooks": ".git/hooks", "in": "src", "back": "../project/src",
		"mine": "..", "chained": "mine", "loop": "loop",
	} {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(root, name)); err != nil {
			t.Skip("links cannot be made here:", err)
		}
	}
	if Check(env, root, filepath.Join(root, "mine", "x")) == nil {
		t.Error("a link passed outside a work tree")
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "--", ".", ":!mine"}} {
		if _, err := git.Output(t.Context(), env, 1<<20, args...); err != nil {
			t.Fatal(err)
		}
	}
	const refused = "refused"
	for path, want := range map[string]string{
		"out/x": refused, "absolute/x": refused, "dangling": refused, "hooks/pre-commit": refused, "chained/x": refused, "loop": refused,
		"in/x": "", "back/x": "", "src/new/x": "", "mine/x": filepath.Join(dir, "x"),
	} {
		got, err := NewGuard(env, root).Check(filepath.Join(root, path))
		if errors.Is(err, finding.LinkOutside) {
			got = refused
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
	if got, err := NewGuard(env.With(FollowVariable+"=1"), root).Check(filepath.Join(root, "dangling")); got != filepath.Join(dir, "new") {
		t.Errorf("when told to follow: %q, %v", got, err)
	}
}
