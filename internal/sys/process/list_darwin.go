package process

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From <sys/proc.h> and <sys/proc_info.h>.
const (
	zombie          = 5
	callPIDInfo     = 2
	taskInfo        = 4
	taskInfoSize    = 96
	residentOffset  = 8
	vnodePaths      = 9
	vnodePathsSize  = 2352
	directoryOffset = 152
)

func table() ([]Info, error) {
	records, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Info
	for i := range records {
		if info, ok := fromRecord(&records[i]); ok {
			all = append(all, info)
		}
	}
	return all, err
}

func entry(pid int) (Info, bool) {
	record, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Info{}, false
	}
	return fromRecord(record)
}

func fromRecord(record *unix.KinfoProc) (Info, bool) {
	pid, started := int(record.Proc.P_pid), record.Proc.P_starttime.Nano()
	session, _ := unix.Getsid(pid)
	return Info{
		Identity: Identity{pid, strconv.FormatInt(started, 10)},
		Parent:   int(record.Eproc.Ppid),
		session:  session,
		Started:  time.Unix(0, started),
	}, pid > 0 && record.Proc.P_stat != zombie
}

func describe(info *Info) {
	// The count of arguments, the program's path, padding, then the arguments.
	if raw, err := unix.SysctlRaw("kern.procargs2", info.PID); err == nil && len(raw) > 4 {
		program, rest, _ := strings.Cut(string(raw[4:]), "\x00")
		info.Program = program
		args := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
		info.Args = args[:min(len(args), int(binary.NativeEndian.Uint32(raw)))]
	}
	if task, ok := pidInfo(info.PID, taskInfo, taskInfoSize); ok {
		info.Memory = int64(binary.NativeEndian.Uint64(task[residentOffset:]))
	}
	if vnodes, ok := pidInfo(info.PID, vnodePaths, vnodePathsSize); ok {
		info.Dir = unix.ByteSliceToString(vnodes[directoryOffset:])
	}
}

// pidInfo is proc_pidinfo, which needs cgo by its library name.
func pidInfo(pid, flavour, size int) ([]byte, bool) {
	buffer := make([]byte, size)
	n, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDInfo, uintptr(pid), uintptr(flavour), 0,
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(size))
	return buffer, errno == 0 && int(n) == size
}

// macOS cannot tie a child's life to its parent's.
func endWithParent(*syscall.SysProcAttr) {}

func outlivingParent() *syscall.SysProcAttr { return nil }

// On macOS an orphan always goes to launchd.
func adoptOrphans() {}

// Self is a path that starts this program.
func Self() (string, error) { return os.Executable() }
