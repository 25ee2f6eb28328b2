//go:build !darwin && !(linux && (amd64 || arm64))

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

// Available says why this system cannot confine, or returns nil.
func Available() error {
	return fmt.Errorf("Pantheon has no sandbox for %s on %s", runtime.GOOS, runtime.GOARCH) //nolint:staticcheck // a name
}

// Confine fails here.
func Confine(*exec.Cmd, Policy) (release func(), err error) { return nil, Available() }

// StopsSignals is false here.
func StopsSignals() bool { return false }
