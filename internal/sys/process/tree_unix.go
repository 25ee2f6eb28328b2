//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

// group is a session, named by its leader.
type group int

func startGroup(cmd *exec.Cmd) (group, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	endWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return group(cmd.Process.Pid), nil
}

func (g group) kill() {
	// Frozen, the group starts nothing new while we look for those that left it.
	_ = syscall.Kill(-int(g), syscall.SIGSTOP)
	all, _ := table() // without it, the process group is still ended
	kill(-int(g))
	for _, member := range family(all, func(p Info) bool { return p.session == int(g) }) {
		kill(member.PID)
	}
}

func (group) release() {}

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func interrupt(p *os.Process) error { return p.Signal(os.Interrupt) }

func terminate(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) }

func kill(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) }
