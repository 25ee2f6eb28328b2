//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// Before version 3, Landlock lets any file be truncated.
	leastVersion  = 3
	deviceVersion = 5
	scopeVersion  = 6

	toRead   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	toAll    = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	toWrite  = toAll &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	forFiles = toRead&^unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE

	// confinerName is the first argument with which this program, or a test of it, confines itself and becomes a command.
	confinerName = "pantheon-sandbox"
	rulesetFile  = 3
)

// It takes a process of its own: a confined thread of the server would be open to the
// command's signals and ptrace. Initialisation runs on one thread, as these calls need.
func init() {
	if len(os.Args) > 3 && os.Args[0] == confinerName {
		err := confineSelf(os.Args[1] == "true")
		if err == nil {
			err = syscall.Exec(os.Args[2], os.Args[3:], os.Environ())
		}
		fmt.Fprintln(os.Stderr, "cannot start in the sandbox:", err)
		os.Exit(126)
	}
}

func landlockVersion() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version) // -1 without Landlock
}

// Available says why this system cannot confine, or returns nil.
func Available() error {
	if landlockVersion() < leastVersion {
		return errors.New("it takes Linux 6.2 or later, with Landlock switched on")
	}
	// A filter at no address is a fault only to a kernel that has filters.
	if !errors.Is(unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0), unix.EFAULT) {
		return errors.New("this kernel has no seccomp filters")
	}
	return nil
}

// StopsSignals reports whether a confined command is kept from signalling processes outside.
func StopsSignals() bool { return landlockVersion() >= scopeVersion }

// Confine changes cmd so that it runs under the policy. Call release once it has ended.
func Confine(cmd *exec.Cmd, p Policy) (release func(), err error) {
	handled, version := unix.LandlockRulesetAttr{Handled_access_fs: toAll}, landlockVersion()
	if version >= deviceVersion {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= scopeVersion {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	ruleset := os.NewFile(fd, "ruleset")
	for _, path := range p.Read {
		_ = grant(fd, path, toRead) // what cannot be opened stays closed
	}
	for _, path := range p.Write {
		if err := grant(fd, path, toWrite); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot open %s to it: %w", path, err), ruleset.Close())
		}
	}
	cmd.Args = slices.Concat([]string{confinerName, strconv.FormatBool(p.Network), cmd.Path}, cmd.Args)
	cmd.Path, cmd.ExtraFiles = "/proc/self/exe", []*os.File{ruleset}
	return func() { _ = ruleset.Close() }, nil
}

// grant follows no link, so that one made since the path was judged opens nothing.
func grant(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= forFiles
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func confineSelf(network bool) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("no_new_privs", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFile, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	// Also any file that the host left open for the server.
	if err := unix.CloseRange(rulesetFile, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	return errors.Join(os.NewSyscallError("capset", dropCapabilities()), os.NewSyscallError("seccomp", filterCalls(network)))
}

// dropCapabilities leaves root, as in a container, only its say over the files that Landlock lets it reach.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & kept, Permitted: sets[0].Permitted & kept}}
	return unix.Capset(&header, &sets[0])
}
