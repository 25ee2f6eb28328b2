package service

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/process"
)

const (
	// stopPatience lets the service use up lastCallsGrace and close its files.
	stopPatience  = lastCallsGrace + 15*time.Second
	startPatience = 30 * time.Second
	// The pause before a restart doubles while the service keeps failing within steadyRun.
	shortestPause, longestPause, steadyRun = 100 * time.Millisecond, 30 * time.Second, time.Minute
)

// Start leaves a monitor in the background, and returns once its service listens.
// The command must run Monitor.
func Start(state servicestate.Folder, monitor *exec.Cmd) error {
	logFile, err := state.OpenLog()
	if err != nil {
		return err
	}
	defer func() { _ = logFile.File.Close() }()
	// A child that cannot write the log could not say why it failed.
	if err := log.New(logFile, "", log.LstdFlags).Output(0, "starting"); err != nil {
		return fmt.Errorf("%w; make room on that disk, or set XDG_STATE_HOME", err)
	}
	_, logged, _ := state.LogSince(0)
	monitor.Dir, monitor.Stdout, monitor.Stderr = state.Dir, logFile.File, logFile.File
	if err := process.Detach(monitor); err != nil {
		return err
	}
	child, _ := process.Find(monitor.Process.Pid)
	for deadline := time.Now().Add(startPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, up := state.Running(servicestate.Server); up {
			return nil
		}
		if !child.Running() {
			lines, _, _ := state.LogSince(logged)
			return fmt.Errorf("the service did not start: %s", strings.TrimPrefix(strings.Join(lines, "\n"), "pantheon: "))
		}
	}
	return fmt.Errorf("the service is not listening after %v; see `pantheon service logs`", startPatience)
}

// ErrNeverListened ends a monitor whose service failed at its first start, and has logged why.
var ErrNeverListened = errors.New("the service never listened")

// Monitor runs the service, and runs it again whenever it ends without being asked to.
func Monitor(ctx context.Context, state servicestate.Folder, command func() *exec.Cmd) error {
	release, err := state.Claim(servicestate.Monitor)
	if err != nil {
		return err
	}
	defer release()
	logFile, err := state.OpenLog()
	if err != nil {
		return err
	}
	defer func() { _ = logFile.File.Close() }()
	if err := state.Announce(servicestate.Monitor, servicestate.Record{}); err != nil {
		return err
	}
	for first, pause := true, shortestPause; ; first, pause = false, min(2*pause, longestPause) {
		began, cmd := time.Now(), command()
		cmd.Stdout, cmd.Stderr = logFile.File, logFile.File
		err := runUntil(ctx, cmd)
		if err == nil || ctx.Err() != nil {
			return nil // it was asked to end
		}
		if first && cmd.Process == nil {
			return err
		}
		if first && !state.LeftRecord(cmd.Process.Pid) {
			return ErrNeverListened
		}
		if time.Since(began) > steadyRun {
			pause = shortestPause
		}
		log.New(logFile, "", log.LstdFlags).Printf("the service ended (%v); starting it again in %v", err, pause)
		if process.Sleep(ctx, pause) != nil {
			return nil
		}
	}
}

func runUntil(ctx context.Context, cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	child, _ := process.Find(cmd.Process.Pid)
	defer context.AfterFunc(ctx, func() { _ = child.Stop(stopPatience) })()
	return cmd.Wait()
}

// Stop ends the monitor and the service, once calls in flight have finished, and reports whether either ran.
func Stop(state servicestate.Folder) (ran bool, err error) {
	for _, part := range []servicestate.Part{servicestate.Monitor, servicestate.Server} {
		if record, running := state.Running(part); running {
			ran, err = true, errors.Join(err, record.Process.Stop(stopPatience+5*time.Second))
		}
	}
	return ran, err
}
