package sandbox

import (
	"os/exec"
	"slices"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Available says why this system cannot confine, or returns nil.
func Available() error {
	_, err := exec.LookPath(sandboxExec)
	return err
}

// Confine changes cmd so that it runs under the policy. Call release once it has ended.
func Confine(cmd *exec.Cmd, p Policy) (release func(), err error) {
	cmd.Path, cmd.Args = sandboxExec, slices.Concat([]string{sandboxExec}, p.profileArguments(), []string{"--", cmd.Path}, cmd.Args[1:])
	return func() {}, nil
}

// StopsSignals reports whether a confined command is kept from signalling processes outside.
func StopsSignals() bool { return true }
