// Package paths knows where Pantheon and OpenCode keep things. Every answer
// comes from an Env, never from the process, so that one service can serve
// many projects and tests can run side by side.
package paths

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// ErrNoHome means that a folder under the user's home was needed and none is known.
var ErrNoHome = errors.New("no home folder is known; set HOME (USERPROFILE on Windows)")

// Env is a working directory and a set of environment variables.
type Env struct {
	Dir  string   // absolute
	Vars []string // KEY=VALUE; the last one wins
}

// FromProcess is this process's environment, working in dir when that is not empty.
func FromProcess(dir string) (Env, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return Env{}, fmt.Errorf("cannot find the working directory: %w", err)
	}
	if dir != "" && !IsDir(abs) {
		return Env{}, fmt.Errorf("%s is not a folder", dir)
	}
	return Env{Dir: abs, Vars: os.Environ()}, nil
}

// Lookup returns a variable and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e.Vars) {
		key, value, _ := strings.Cut(pair, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable, or "" when it is unset.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// With returns a copy that also has the given KEY=VALUE pairs.
func (e Env) With(pairs ...string) Env {
	e.Vars = slices.Concat(e.Vars, pairs)
	return e
}

// Home is the user's home folder.
func (e Env) Home() (string, error) {
	name := "HOME"
	if runtime.GOOS == "windows" {
		name = "USERPROFILE"
	}
	home := e.Get(name)
	if home == "" {
		return "", ErrNoHome
	}
	if !filepath.IsAbs(home) {
		return filepath.Join(e.Dir, home), nil
	}
	return filepath.Clean(home), nil
}

// Abs expands a leading ~ and resolves path from the working directory.
func (e Env) Abs(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		if home, err := e.Home(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	// On Windows, \scripts starts at the working drive's root, and D:scripts names a drive but no root.
	here := filepath.VolumeName(e.Dir)
	drive := cmp.Or(filepath.VolumeName(path), here)
	path = path[len(filepath.VolumeName(path)):]
	if !strings.EqualFold(drive, here) || path != "" && os.IsPathSeparator(path[0]) {
		return filepath.Join(drive+string(filepath.Separator), path)
	}
	return filepath.Join(e.Dir, path)
}

// Short spells path for people: from the working directory, else from ~, else whole.
func (e Env) Short(path string) string {
	home, err := e.Home()
	if rel, ok := Within(e.Dir, path); ok && e.Dir != home && filepath.Dir(e.Dir) != e.Dir {
		return filepath.ToSlash(rel)
	}
	if rel, ok := Within(home, path); ok && err == nil {
		return filepath.ToSlash(filepath.Join("~", rel))
	}
	return path
}

// GlobalConfig is OpenCode's global config folder, the same on every system.
func (e Env) GlobalConfig() (string, error) {
	return e.xdg("XDG_CONFIG_HOME", ".config", "opencode")
}

// HostData is the folder in which OpenCode keeps its credentials and database.
func (e Env) HostData() (string, error) {
	return e.xdg("XDG_DATA_HOME", ".local/share", "opencode")
}

// HostDatabase is OpenCode 2's database; "" without a home.
func (e Env) HostDatabase() string {
	name := cmp.Or(e.Get("OPENCODE_DB"), "opencode.db")
	if filepath.IsAbs(name) {
		return name
	}
	data, err := e.HostData()
	if err != nil {
		return ""
	}
	return filepath.Join(data, name)
}

// Data holds memories, global checkpoints and exports, where the Python servers kept them.
func (e Env) Data() (string, error) {
	if dir := e.Get("PANTHEON_HOME"); dir != "" {
		return e.Abs(dir), nil
	}
	return e.GlobalConfig()
}

// State holds backups, locks and the service's files.
func (e Env) State() (string, error) {
	return e.xdg("XDG_STATE_HOME", ".local/state", "pantheon")
}

// Cache holds what can be built or fetched again.
func (e Env) Cache() (string, error) {
	return e.xdg("XDG_CACHE_HOME", ".cache", "pantheon")
}

func (e Env) xdg(variable, fallback, name string) (string, error) {
	if base := e.Get(variable); base != "" {
		return filepath.Join(e.Abs(base), name), nil
	}
	home, err := e.Home()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, filepath.FromSlash(fallback), name), nil
}

// Within returns path relative to root, and whether it lies there. It follows no link.
func Within(root, path string) (string, bool) {
	rel, err := filepath.Rel(root, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Exists reports whether anything, even a broken link, is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a folder or a link to one.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Same reports whether two paths name one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsAnchored reports whether a path means the same from any working directory.
func IsAnchored(path string) bool {
	return filepath.IsAbs(path) || strings.HasPrefix(filepath.ToSlash(path)+"/", "~/")
}

// Cause is a file operation's error without the path that it names.
func Cause(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	return err
}
