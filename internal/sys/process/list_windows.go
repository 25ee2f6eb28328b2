package process

import (
	"path/filepath"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func table() ([]Info, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot)
	var all []Info
	record := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &record); err == nil; err = windows.Process32Next(snapshot, &record) {
		if info, ok := entry(int(record.ProcessID)); ok {
			all = append(all, info)
		}
	}
	return all, nil
}

func entry(pid int) (Info, bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return Info{}, false
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	if event, _ := windows.WaitForSingleObject(handle, 0); event == windows.WAIT_OBJECT_0 ||
		windows.GetProcessTimes(handle, &created, &exited, &kernel, &user) != nil {
		return Info{}, false
	}
	return Info{
		Identity: Identity{pid, strconv.FormatInt(created.Nanoseconds(), 10)},
		Parent:   int(basicsOf(handle).parent),
		Started:  time.Unix(0, created.Nanoseconds()),
	}, true
}

// basics is PROCESS_BASIC_INFORMATION, with addresses as numbers: they are another process's.
type basics struct{ exitStatus, peb, affinity, priority, pid, parent uintptr }

func basicsOf(handle windows.Handle) (b basics) {
	_ = windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&b), uint32(unsafe.Sizeof(b)), nil)
	return b
}

func describe(info *Info) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(info.PID))
	if err != nil {
		return
	}
	defer windows.CloseHandle(handle)
	info.Memory = workingSet(handle)
	var layout windows.RTL_USER_PROCESS_PARAMETERS
	parameters := peek[uintptr](handle, basicsOf(handle).peb+unsafe.Offsetof(windows.PEB{}.ProcessParameters))
	info.Args, _ = windows.DecomposeCommandLine(peekString(handle, parameters+unsafe.Offsetof(layout.CommandLine)))
	info.Program = peekString(handle, parameters+unsafe.Offsetof(layout.ImagePathName))
	if dir := peekString(handle, parameters+unsafe.Offsetof(layout.CurrentDirectory)); dir != "" {
		info.Dir = filepath.Clean(dir)
	}
}

// peek reads a value from another process, or gives zero.
func peek[T any](handle windows.Handle, address uintptr) (value T) {
	_ = windows.ReadProcessMemory(handle, address, (*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value), nil)
	return value
}

// peekString reads a UNICODE_STRING.
func peekString(handle windows.Handle, address uintptr) string {
	header := peek[struct {
		bytes, capacity uint16
		text            uintptr
	}](handle, address)
	text := make([]uint16, header.bytes/2+1)
	_ = windows.ReadProcessMemory(handle, header.text, (*byte)(unsafe.Pointer(&text[0])), uintptr(header.bytes), nil)
	return windows.UTF16ToString(text)
}

func workingSet(handle windows.Handle) int64 {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		size, faults  uint32
		peak, current uintptr
		_             [6]uintptr
	}
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")
	_, _, _ = query.Call(uintptr(handle), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.current)
}
