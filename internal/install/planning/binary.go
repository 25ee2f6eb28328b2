package planning

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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
	program, err := asInvoked(invoked)
	if err != nil {
		return "", err
	}
	passing := IsPassing(program)
	byName, isCopy := p.startsByName(passing)
	if passing && (!byName || isCopy) {
		program, err = p.copyBinary(program)
	}
	if byName {
		program = launch.Program
	}
	return program, err
}

// startsByName reports whether a project's entry can say plain pantheon, which must then
// start the binary itself once this command has ended, and whether that binary is our copy.
func (p *Plan) startsByName(willCopy bool) (byName, isCopy bool) {
	if p.Scope.Global {
		return false, false
	}
	own, noHome := CopyOfProgram(p.Scope.Env)
	for _, dir := range lastingPath(p.Scope.Env) {
		found, err := exec.LookPath(filepath.Join(dir, launch.Program))
		if isCopy = noHome == nil && paths.Same(dir, filepath.Dir(own)); err == nil || isCopy && willCopy {
			if err == nil && isLauncher(found) {
				return false, false
			}
			return true, isCopy
		}
	}
	return false, false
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

// binaryCopy is outside backups and the lock: every scope's entries may come to need it.
type binaryCopy struct {
	to   string
	data []byte
}

func (c *binaryCopy) apply() error {
	if err := os.MkdirAll(filepath.Dir(c.to), 0o755); err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		return atomicfile.Write(c.to, c.data, 0o755)
	}
	// There a running program can be renamed, but neither replaced nor removed.
	aside := c.to + ".old-" + rand.Text()
	_ = os.Rename(c.to, aside) // there may be none
	if err := atomicfile.Write(c.to, c.data, 0o755); err != nil {
		_ = os.Rename(aside, c.to)
		return err
	}
	neighbours, _ := os.ReadDir(filepath.Dir(c.to))
	for _, file := range neighbours {
		if strings.HasPrefix(file.Name(), filepath.Base(c.to)+".old-") {
			_ = os.Remove(filepath.Join(filepath.Dir(c.to), file.Name())) // a later copy takes those that still run
		}
	}
	return nil
}

func (p *Plan) copyBinary(from string) (string, error) {
	to, err := CopyOfProgram(p.Scope.Env)
	if err != nil {
		return "", err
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
			return "", fmt.Errorf("%s is another program, so Pantheon cannot copy itself there; copy %s to a folder that stays, and run it from there", to, from)
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return to, nil // someone else keeps that Pantheon up to date
		}
	}
	if p.binary == nil {
		p.binary = &binaryCopy{to, data}
		p.Did("copied", "this program to %s", p.Scope.Env.Short(to))
	}
	onPath := slices.ContainsFunc(lastingPath(p.Scope.Env), func(dir string) bool { return paths.Same(dir, filepath.Dir(to)) })
	if !onPath && len(Launchers(p.Scope.Env)) == 0 {
		p.Report(finding.NotOnPath.New("add " + p.Scope.Env.Short(filepath.Dir(to)) + " to your PATH to run pantheon by name"))
	}
	return to, nil
}
