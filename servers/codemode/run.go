package codemode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Outcome is what a script did. A non-zero exit code is still the status OK.
type Outcome struct {
	Status     string          `json:"status"` // OK, TIMEOUT or UNAVAILABLE
	Stdout     string          `json:"stdout"`
	Stderr     string          `json:"stderr"`
	ExitCode   int             `json:"exit_code"` // -1 when it did not exit by itself
	TimedOut   bool            `json:"timed_out"`
	DurationMS int64           `json:"duration_ms"`
	TimeoutS   int             `json:"timeout_s"`
	Metadata   json.RawMessage `json:"metadata"`
	Truncated  bool            `json:"truncated,omitempty"`
}

// Text is the outcome as a model reads it.
func (o Outcome) Text() string {
	var parts []string
	if o.TimedOut {
		parts = append(parts, fmt.Sprintf("[TIMEOUT] ended after %d s; its frontmatter may set a timeout of up to %d", o.TimeoutS, scripts.LongestTimeout))
	}
	if o.Stdout != "" {
		parts = append(parts, o.Stdout)
	}
	if o.Stderr != "" {
		parts = append(parts, "[stderr]\n"+o.Stderr)
	}
	return strings.Join(append(parts, fmt.Sprintf("--- exit code: %d", o.ExitCode)), "\n")
}

// Run runs an approved script, with stdin unless that is nil. The error says
// why it was refused, or that ctx ended; whatever the script does is an Outcome.
func (f Folder) Run(ctx context.Context, name string, args []string, stdin []byte) (Outcome, error) {
	approved, err := f.approved(name, args)
	if err != nil {
		return Outcome{}, err
	}
	source, front, dir := approved.source, approved.Frontmatter, f.Dir
	project, err := f.call.Project()
	if front.InProject {
		if err != nil {
			return Outcome{}, refuse(statusUnavailable, "%s runs in the project: %v", name, err)
		}
		dir = project
	}
	confined, remark, err := f.confinementFor(name, approved)
	if err != nil {
		return Outcome{}, err
	}

	var stdout, stderr cappedOutput
	limited, cancel := context.WithTimeout(ctx, time.Duration(front.Timeout)*time.Second)
	defer cancel()
	started := time.Now()
	err = f.withCopy(name, source, func(script string) error {
		cmd, err := command(name, source, front.Timeout, append([]string{script}, args...))
		if err != nil {
			return err
		}
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, environment(f.call.Env, project), &stdout, &stderr
		if stdin != nil {
			cmd.Stdin = bytes.NewReader(stdin)
		}
		if confined != nil {
			return confined.run(limited, cmd, script)
		}
		return process.Guard{Remove: []string{script}}.Run(limited, cmd)
	})
	if ctx.Err() != nil {
		return Outcome{}, fmt.Errorf("%s was cancelled: %w", name, ctx.Err())
	}
	outcome := Outcome{
		Status: statusOK, Stdout: stdout.String(), Stderr: stderr.String(), Truncated: stdout.cut() || stderr.cut(),
		DurationMS: time.Since(started).Milliseconds(), TimeoutS: front.Timeout, Metadata: front.Metadata,
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited:
		outcome.ExitCode = exit.ExitCode()
		if confined != nil {
			remark = confined.hints(outcome.Stderr+"\n"+outcome.Stdout, dir)
		}
		outcome.Stderr += failureRemarks(name, source, exit)
	case errors.Is(err, context.DeadlineExceeded):
		outcome.Status, outcome.TimedOut, outcome.ExitCode = statusTimeout, true, -1
	case err != nil:
		outcome.Status, outcome.ExitCode, outcome.Stderr = statusUnavailable, -1, fmt.Sprintf("cannot start %s: %v\n", name, err)
	}
	outcome.Stderr += remark
	// A shell takes the mark for part of a command, complains of that one, and goes on.
	if hasExtension(name, ".sh") && bytes.HasPrefix(source, []byte(textfile.BOM)) {
		outcome.Stderr += fmt.Sprintf("[%s starts with a byte-order mark, which shells misread; save it without one and approve it again]\n", name)
	}
	return outcome, nil
}

// failureRemarks names the causes that a script's own output would not.
func failureRemarks(name string, source []byte, exit *exec.ExitError) (remarks string) {
	if !exit.Exited() {
		remarks += fmt.Sprintf("[%s ended by %v]\n", name, exit)
	}
	if hasExtension(name, ".sh") && bytes.Contains(source, []byte("\r\n")) {
		remarks += fmt.Sprintf("[%s has CRLF line ends, which shells misread; save it with LF and approve it again]\n", name)
	}
	return remarks
}
