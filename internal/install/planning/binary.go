package planning

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/version"
)

// Program is the word with which an entry in this plan's scope starts Pantheon.
// invoked is the running command's first argument.
func (p *Plan) Program(invoked string) (string, error) {
	onPath, err := exec.LookPath(launch.Program)
	if !p.Scope.Global && err == nil && !isTemporary(onPath) {
		return launch.Program, nil
	}
	program, err := asInvoked(invoked)
	if err == nil && isTemporary(program) {
		program, err = p.copyBinary(program)
	}
	return program, err
}

// asInvoked leaves links unresolved: a package manager moves their target at each upgrade.
func asInvoked(invoked string) (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where this program lies: %w", err)
	}
	if found, _ := exec.LookPath(invoked); found != "" && paths.Same(found, running) {
		return filepath.Abs(found)
	}
	return running, nil
}

// isTemporary knows the places where `go run` leaves a program: its work folder and its cache.
func isTemporary(program string) bool {
	folder := filepath.Base(filepath.Dir(program))
	inCache := len(folder) == 64+len("-d") && strings.HasSuffix(folder, "-d")
	return inCache || folder == "exe" && strings.Contains(filepath.ToSlash(program), "/go-build")
}

// binaryCopy is outside backups and the lock: every scope's entries may come to need it.
type binaryCopy struct {
	to   string
	data []byte
}

func (c *binaryCopy) apply() error {
	if err := os.MkdirAll(filepath.Dir(c.to), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(c.to, c.data, 0o755)
}

func (p *Plan) copyBinary(from string) (string, error) {
	home, err := p.Scope.Env.Home()
	if err != nil {
		return "", err
	}
	to := filepath.Join(home, ".local", "bin", launch.Program)
	if runtime.GOOS == "windows" {
		to += ".exe"
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return "", err
	}
	if info, err := os.Lstat(to); err == nil {
		there, _ := os.ReadFile(to)
		if bytes.Equal(there, data) || p.binary != nil {
			return to, nil
		}
		if !version.IsPantheon(to) {
			return "", fmt.Errorf("%s is another program, so Pantheon cannot copy itself there; run `go install .`, then `pantheon install`", to)
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return to, nil // someone else keeps that Pantheon up to date
		}
	}
	if p.binary == nil {
		p.binary = &binaryCopy{to, data}
		p.Did("copied", "this program to %s", p.Scope.Env.Short(to))
	}
	if !strings.Contains(p.Scope.Env.Get("PATH"), filepath.Dir(to)) {
		p.Report(finding.NotOnPath.New("add " + p.Scope.Env.Short(filepath.Dir(to)) + " to your PATH to run pantheon by name"))
	}
	return to, nil
}
