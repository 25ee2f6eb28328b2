package process

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// /proc counts in hundredths of a second on every architecture that Go supports.
const tick = 10 * time.Millisecond

var boot = sync.OnceValues(func() (id string, at time.Time) {
	text, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // fails only for an unknown clock
	return strings.TrimSpace(string(text)), time.Now().Add(-time.Duration(up.Nano()))
})

func table() ([]Info, error) {
	names, err := os.ReadDir("/proc")
	var all []Info
	for _, name := range names {
		if pid, err := strconv.Atoi(name.Name()); err == nil {
			if info, ok := entry(pid); ok {
				all = append(all, info)
			}
		}
	}
	return all, err
}

func entry(pid int) (Info, bool) {
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	// The command's name comes first, in brackets, and may hold anything.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 22 {
		return Info{}, false
	}
	number := func(position int) int64 { // as proc_pid_stat(5) counts
		n, _ := strconv.ParseInt(fields[position-3], 10, 64)
		return n
	}
	// A process shows as a zombie once its first thread is gone, while others may still hold its files.
	if (fields[0] == "Z" || fields[0] == "X") && number(20) <= 1 {
		return Info{}, false
	}
	bootID, bootTime := boot()
	return Info{
		Identity: Identity{pid, bootID + "+" + strconv.FormatInt(number(22), 10)},
		Parent:   int(number(4)),
		session:  int(number(6)),
		Started:  bootTime.Add(time.Duration(number(22)) * tick),
		Memory:   number(24) * int64(os.Getpagesize()),
	}, true
}

func describe(info *Info) {
	if line, _ := os.ReadFile(procFile(info.PID, "cmdline")); len(line) > 0 {
		info.Args = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	}
	info.Program = procFile(info.PID, "exe") // still the running file after an upgrade
	info.Dir, _ = os.Readlink(procFile(info.PID, "cwd"))
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func endWithParent(attr *syscall.SysProcAttr) {
	if attr.Pdeathsig == 0 {
		attr.Pdeathsig = syscall.SIGKILL
	}
}

// outlivingParent takes a signal that does no harm in the place of endWithParent's.
func outlivingParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGCONT} }

func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Self is a path that starts this very program, even once an upgrade has replaced its file.
func Self() (string, error) { return "/proc/self/exe", nil }
