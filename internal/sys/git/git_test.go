package git

import (
	"errors"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

func TestOutputIsReturnedOrRefusedWithTheCause(t *testing.T) {
	env := tooltest.Env(t)
	if out, err := Output(t.Context(), env, 100, "version"); err != nil || !strings.HasPrefix(string(out), "git version") {
		t.Errorf("got %q, %v", out, err)
	}
	if _, err := Output(t.Context(), env, 5, "version"); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := Output(t.Context(), env, 100, "log"); err == nil || !strings.Contains(err.Error(), "not a git repository") {
		t.Errorf("outside a repository: %v", err)
	}
	t.Setenv("PATH", "")
	if _, err := Output(t.Context(), env, 100, "version"); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("without git: %v", err)
	}
}
