package process

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// How long output may stay open after the first process has ended.
const outputGrace = 200 * time.Millisecond

// Tree is a command and everything that it starts. When the command ends, so
// does the rest. On Unix a daemon, which leaves both its parent and its
// session, is beyond reach.
type Tree struct {
	cmd   *exec.Cmd
	group group
	done  chan struct{}
	err   error
}

// Start runs cmd apart from our terminal and process group. Do not call
// cmd.Wait, nor use cmd's pipe methods: give it readers and writers.
func Start(cmd *exec.Cmd) (*Tree, error) {
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = outputGrace
	}
	group, err := startGroup(cmd)
	if err != nil {
		return nil, err
	}
	t := &Tree{cmd: cmd, group: group, done: make(chan struct{})}
	go func() {
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			t.err = err
		}
		group.kill()
		group.release()
		close(t.done)
	}()
	return t, nil
}

// Run is Start and Wait. When ctx ends first, it kills the tree and returns ctx's error.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t, err := Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		t.Kill()
		return ctx.Err()
	}
}

// Done is closed when the tree has ended.
func (t *Tree) Done() <-chan struct{} { return t.done }

// Wait returns what exec.Cmd.Wait would, once the tree has ended.
func (t *Tree) Wait() error {
	<-t.done
	return t.err
}

// Kill ends the tree at once, and waits for that.
func (t *Tree) Kill() {
	select {
	case <-t.done:
	default:
		t.group.kill()
		<-t.done
	}
}

// Interrupt is Ctrl-C for the first process. After the grace, or when that
// process ends, all that it had started is killed, in other sessions too.
func (t *Tree) Interrupt(grace time.Duration) {
	select {
	case <-t.done:
		return
	default:
	}
	all, _ := table() // without it, the group is still ended
	members := family(all, func(p Info) bool { return p.PID == t.cmd.Process.Pid })
	if interrupt(t.cmd.Process) == nil {
		select {
		case <-t.done:
		case <-time.After(grace):
		}
	}
	t.Kill()
	for _, member := range members {
		if member.Running() {
			kill(member.PID)
		}
	}
}

// Detach starts a command that outlives this process and its terminal.
func Detach(cmd *exec.Cmd) error {
	cmd.SysProcAttr = detached()
	return cmd.Start()
}
