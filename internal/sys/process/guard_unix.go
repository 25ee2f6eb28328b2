//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// guardName is the first argument with which this program, or a test of it, acts as a guard.
const guardName = "pantheon-guard"

// A guard starts here, before the packages that it does not need.
func init() {
	if len(os.Args) > 0 && os.Args[0] == guardName {
		guard(os.Args[1:])
	}
}

// Run is Run for a command that must not outlive this process, even a killed one. The system
// would end only the first child, so a copy of this program stands between, and watches a pipe.
func (g Guard) Run(ctx context.Context, cmd *exec.Cmd) error {
	self, err := Self()
	if err != nil {
		return err
	}
	watched, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer held.Close()
	settings := []string{guardName, strconv.Itoa(3 + len(cmd.ExtraFiles)), strconv.FormatBool(g.EndDaemons), strconv.Itoa(len(g.Remove))}
	cmd.Path, cmd.Args = self, slices.Concat(settings, g.Remove, []string{cmd.Path}, cmd.Args)
	cmd.ExtraFiles, cmd.SysProcAttr = append(cmd.ExtraFiles, watched), outlivingParent()
	t, err := Start(cmd)
	if _ = watched.Close(); err != nil {
		return err
	}
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
	}
	// The guard knows best what is left to end.
	_ = held.Close()
	select {
	case <-t.done:
	case <-time.After(time.Second):
		t.Kill()
	}
	return ctx.Err()
}

// guard runs a command, and ends as that did. It leads the session, and the command a group in it.
func guard(args []string) {
	pipe, _ := strconv.Atoi(args[0])
	endDaemons, _ := strconv.ParseBool(args[1])
	count, _ := strconv.Atoi(args[2])
	remove, command := args[3:3+count], args[3+count:]
	if endDaemons {
		adoptOrphans()
	}
	syscall.CloseOnExec(pipe)
	attributes := &syscall.ProcAttr{Env: os.Environ(), Sys: &syscall.SysProcAttr{Setpgid: true}}
	endWithParent(attributes.Sys)
	for fd := range uintptr(pipe) {
		attributes.Files = append(attributes.Files, fd)
	}
	child, err := syscall.ForkExec(command[0], command[1:], attributes)
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot start %s: %v\n", command[0], err)
		os.Exit(126)
	}
	var abandoned atomic.Bool
	go func() {
		_, _ = os.NewFile(uintptr(pipe), "").Read(make([]byte, 1))
		abandoned.Store(true)
		_ = syscall.Kill(-child, syscall.SIGSTOP) // so that it starts nothing new meanwhile
		killSession()
		kill(-child)
	}()
	var status syscall.WaitStatus
	for {
		if pid, err := syscall.Wait4(-1, &status, 0, nil); pid == child || errors.Is(err, syscall.ECHILD) {
			break
		}
	}
	for endDaemons && hasChildren() {
		killSession()
	}
	if abandoned.Load() {
		for killSession() {
			time.Sleep(time.Millisecond)
		}
		for _, path := range remove {
			_ = os.RemoveAll(path)
		}
	}
	if status.Signaled() {
		// Go's runtime would answer some signals with a stack trace.
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", status.Signal())}, nil)
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(status.ExitStatus())
}

// hasChildren collects those that have ended, and reports whether any is left.
func hasChildren() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}

// killSession kills the others of the session that this process leads, and all that they have started.
func killSession() (killed bool) {
	self := os.Getpid()
	all, _ := table()
	for _, member := range family(all, func(p Info) bool { return p.session == self }) {
		if member.PID != self && syscall.Kill(member.PID, syscall.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}
