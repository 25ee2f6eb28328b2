package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object, which ends its processes when its last handle closes, even if we crash.
type group struct{ *job }

type job struct {
	mu     sync.Mutex
	handle windows.Handle
}

func startGroup(cmd *exec.Cmd) (group, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	g := group{&job{handle: handle}}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// Suspended, it can start no child before it is in the job.
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		if err = g.adopt(cmd.Process.Pid); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		g.release()
	}
	return g, err
}

func (g group) adopt(pid int) error {
	child, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(child)
	if err := windows.AssignProcessToJobObject(g.handle, child); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(child)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (g group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.handle != 0 {
		_ = windows.TerminateJobObject(g.handle, 1)
	}
}

func (g group) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = windows.CloseHandle(g.handle)
	g.handle = 0
}

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func interrupt(p *os.Process) error {
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid))
}

func terminate(int) error { return errors.ErrUnsupported }

func kill(pid int) {
	if p, err := os.FindProcess(pid); err == nil {
		_ = p.Kill()
		_ = p.Release()
	}
}

// Run needs no guard here: a job ends with the process that holds it.
func (Guard) Run(ctx context.Context, cmd *exec.Cmd) error { return Run(ctx, cmd) }
