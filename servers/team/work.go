package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
)

var (
	errStopped  = errors.New("the service stopped before the agent had finished; it will not be run again, so check the root for partial work")
	errTimedOut = errors.New("timed out")
)

// work has the host carry out a run that is stored as running, and records how it ended.
func (t *team) work(ctx context.Context, run *Run, progress func(activity string)) {
	limit := time.Duration(run.timeoutSeconds) * time.Second
	ctx, expire := context.WithTimeoutCause(ctx, limit, errTimedOut)
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(t.lifetime, func() { cancel(errStopped) })()
	t.cancels.Store(run.ID, cancel)
	defer t.cancels.Delete(run.ID)

	answer, err := t.converse(ctx, run, progress)
	run.Answer, run.Model, run.Usage, run.Rejected = answer.Text, answer.Model, answer.Usage, answer.Rejected
	run.State, run.Finished = Failed, now()
	switch cause := context.Cause(ctx); {
	case err == nil:
		run.State = Done
	case errors.Is(cause, errStopped):
		run.State, run.Error = Interrupted, errStopped.Error()
	case errors.Is(cause, errTimedOut):
		run.Error = fmt.Sprintf("%s did not finish within %v and was stopped; allow more with timeout_seconds (for a task, also --timeout), or split the work", run.Agent, limit)
	case cause != nil:
		run.State, run.Error = Cancelled, "it was cancelled while it ran; check the root for partial work"
	case errors.As(err, new(*hostrun.RunError)):
		run.Error = fmt.Sprintf(`%s. Check that OpenCode has a working model in that root: set "model" in opencode.json, and sign in with `+"`opencode auth login`.", strings.TrimRight(err.Error(), ". "))
	default:
		run.Error = err.Error()
	}
	t.record(*run)
}

// record keeps trying, since a run that stayed "running" would hold its place in the queue for good.
func (t *team) record(run Run) {
	for attempt := 0; ; attempt++ {
		err := t.store.finish(context.Background(), run)
		if err == nil {
			return
		}
		if attempt == 0 {
			t.service.Logf("cannot record the end of %s: %v", run.ID, err)
		}
		if process.Sleep(t.lifetime, time.Second) != nil {
			return
		}
	}
}

// stillAllowed refuses work whose token or root was withdrawn while it waited.
func (t *team) stillAllowed(run Run) error {
	call, err := t.callFor(run.Client, run.token, serverName, "")
	if err != nil {
		return err
	}
	if !call.Caller.Scope.Includes(tool.Operator) {
		return fmt.Errorf("the token of %s no longer has the operator scope", run.Client)
	}
	if _, err := agentFor(call.Caller, run.Agent); err != nil {
		return err
	}
	dir, err := call.Resolve(run.Root)
	if err == nil && !paths.IsDir(dir) {
		err = fmt.Errorf("%s is no longer a folder", showRoot(call, run.Root))
	}
	return err
}

func (t *team) converse(ctx context.Context, run *Run, progress func(string)) (_ hostrun.Answer, err error) {
	if err := t.stillAllowed(*run); err != nil {
		return hostrun.Answer{}, err
	}
	h, err := t.hosts.acquire(ctx, run.Root)
	if err != nil {
		return hostrun.Answer{}, err
	}
	defer func() {
		// Ending a host ends whatever a stopped agent left running, and the next one sees a new login.
		run.cutOff = err != nil && run.resumable() && h.Exited()
		t.hosts.release(h, err != nil && ctx.Err() != nil || errors.As(err, new(*hostrun.RunError)))
	}()
	if was := cmp.Or(run.hostVersion, int(h.Host)); was != int(h.Host) {
		return hostrun.Answer{}, fmt.Errorf("that conversation was held on OpenCode %d, and the service now runs %v; leave out conversation_id", was, h.Host)
	}
	if run.session == "" {
		run.hostVersion = int(h.Host)
		if run.session, err = h.Open(ctx, run.Agent, "Pantheon "+run.ID); err == nil {
			err = t.store.noteSession(ctx, *run)
		}
	} else {
		err = h.RequireAgent(ctx, run.Agent)
	}
	if err != nil {
		return hostrun.Answer{}, err
	}
	return h.Ask(ctx, hostrun.Question{Agent: run.Agent, Text: run.Question, Session: run.session, Progress: progress})
}
