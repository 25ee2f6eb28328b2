// Package git runs the user's git without a terminal.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// The failures that a caller may want to put in its own words.
var (
	ErrNotInstalled = errors.New("git is needed for this; install it and put it on PATH")
	ErrTooLarge     = errors.New("git printed more than can be used")
)

const maxErrorBytes = 64 << 10

// Output runs git in env's working directory and returns what it printed, which
// must fit in limit. Put --end-of-options or -- before any argument from a user.
func Output(ctx context.Context, env paths.Env, limit int, args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout, stderr := capped{limit: limit, full: cancel}, capped{limit: maxErrorBytes, full: cancel}
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = env.Dir, &stdout, &stderr
	// Reading must not take the index lock from the user's own commands.
	cmd.Env = env.With("GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0").Vars
	err := process.Run(ctx, cmd)
	switch {
	case context.Cause(ctx) != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, ErrNotInstalled
	case err != nil:
		return nil, fmt.Errorf("git %s: %.500s (%w)", args[0], redact.Clean(strings.TrimSpace(stderr.kept.String())), err)
	}
	return stdout.kept.Bytes(), nil
}

// capped stops the command at the first byte past its limit.
type capped struct {
	kept  bytes.Buffer
	limit int
	full  context.CancelCauseFunc
}

func (c *capped) Write(data []byte) (int, error) {
	if c.kept.Len()+len(data) > c.limit {
		c.full(ErrTooLarge)
		return 0, ErrTooLarge
	}
	return c.kept.Write(data)
}
