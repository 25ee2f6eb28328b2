package paths_test

import (
	"os"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestClaudeCodesProjectCountsWhereNoOtherIsFound(t *testing.T) {
	home, named := t.TempDir(), t.TempDir()
	env := paths.Env{Dir: home, Vars: []string{"HOME=" + home, "USERPROFILE=" + home, "CLAUDE_PROJECT_DIR=" + named}}
	if got := env.Project(); got != named {
		t.Errorf("outside a project: %s", got)
	}
	if err := os.MkdirAll(env.Abs("shop/.git"), 0o755); err != nil {
		t.Fatal(err)
	}
	if env.Dir = env.Abs("shop"); env.Project() != env.Dir {
		t.Errorf("in a project: %s", env.Project())
	}
}
