//go:build amd64 || arm64

package sandbox

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Places in struct seccomp_data. Of an argument only the low half is read, which is all that an int has.
const (
	callNumber     = 0
	architecture   = 4
	firstArgument  = 16
	secondArgument = 24
	thirdArgument  = 32

	x32Calls   = 0x4000_0000
	socketKind = 0xf // the type without its flags
)

type filter = []unix.SockFilter

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}
func answer(with uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: with}} }

// when runs steps, which end in an answer, if what was loaded has the value.
func when(value uint32, steps ...filter) filter {
	then := slices.Concat(steps...)
	return append(filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(len(then))}}, then...)
}

func masked(mask uint32) filter {
	return filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
}

// filterCalls closes what Landlock does not see. It refuses with EPERM, and Landlock with EACCES, so a message tells which.
func filterCalls(network bool) error {
	allow, refuse := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	sockets := refuse
	if network {
		// The resolver asks the kernel for this machine's addresses.
		routes := when(unix.AF_NETLINK, load(thirdArgument), when(unix.NETLINK_ROUTE, allow), refuse)
		sockets = slices.Concat(load(firstArgument), when(unix.AF_INET, allow), when(unix.AF_INET6, allow), routes, refuse)
	}
	calls := slices.Concat(
		load(callNumber), masked(x32Calls), when(x32Calls, refuse), load(callNumber),
		when(unix.SYS_SOCKET, sockets),
		// A pair of datagram sockets can still send to any named one.
		when(unix.SYS_SOCKETPAIR, load(firstArgument), when(unix.AF_UNIX,
			load(secondArgument), masked(socketKind), when(unix.SOCK_STREAM, allow), when(unix.SOCK_SEQPACKET, allow), refuse), refuse),
		// Another process's limits can end it.
		when(unix.SYS_PRLIMIT64, load(firstArgument), when(0, allow), refuse),
	)
	for _, call := range []uint32{
		unix.SYS_IO_URING_SETUP, // it opens sockets past this filter
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
	} {
		calls = append(calls, when(call, refuse)...)
	}
	// A 32-bit program numbers its calls otherwise.
	program := slices.Concat(load(architecture), when(native, calls, allow), answer(unix.SECCOMP_RET_KILL_PROCESS))
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return errno
	}
	return nil
}
