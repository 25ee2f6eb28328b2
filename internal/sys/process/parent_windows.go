package process

import (
	"context"
	"errors"

	"golang.org/x/sys/windows"
)

// awaitParent reports that the parent is gone, or false when ctx ends first.
func awaitParent(ctx context.Context, parent int) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(parent))
	if err != nil {
		return errors.Is(err, windows.ERROR_INVALID_PARAMETER) // no such process
	}
	defer windows.CloseHandle(handle)
	for ctx.Err() == nil {
		if event, err := windows.WaitForSingleObject(handle, 1000); err != nil || event == windows.WAIT_OBJECT_0 {
			return err == nil
		}
	}
	return false
}
