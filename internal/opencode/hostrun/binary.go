// Package hostrun drives real OpenCode hosts, 1.x and 2.x alike. A Server is a
// private `opencode serve` that can be inspected and asked; a Probe is a Server
// with scratch state and a scripted model, which shows what agents can really do.
// Nothing here touches a host that the user has running, or leaves a process.
package hostrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/permissions"
)

// ErrNotInstalled means that no OpenCode was found.
var ErrNotInstalled = errors.New("OpenCode was not found on PATH or in a version manager's folders")

const versionTimeout = 30 * time.Second

// Binary is an installed OpenCode.
type Binary struct {
	Path    string
	Version string // such as 1.19.5
	Host    permissions.Host
}

// offPath lists where installers and version managers put programs: under the
// folder that a variable names, else under its default in the home folder.
var offPath = [...]struct{ variable, fallback, pattern string }{
	{"", ".opencode", "bin"},
	{"", ".local", "bin"},
	{"BUN_INSTALL", ".bun", "bin"},
	{"PNPM_HOME", ".local/share/pnpm", "."},
	{"VOLTA_HOME", ".volta", "tools/image/packages/*/bin"},
	{"VOLTA_HOME", ".volta", "tools/image/packages/@opencode/*/bin"},
	{"NVM_DIR", ".nvm", "versions/node/*/bin"},
	{"FNM_DIR", ".local/share/fnm", "node-versions/*/installation/bin"},
	{"MISE_DATA_DIR", ".local/share/mise", "installs/*/*/bin"},
	{"MISE_DATA_DIR", ".local/share/mise", "installs/*opencode*/*"},
	{"ASDF_DATA_DIR", ".asdf", "installs/*/*/bin"},
	{"APPDATA", "AppData/Roaming", "npm"},
	{"SCOOP", "scoop", "apps/opencode/current"},
}

// Find lists the OpenCode programs on PATH, in its order, and then those in
// installers' and version managers' folders. Links to one file count once.
func Find(env paths.Env) []string {
	var found []string
	for _, dir := range searchDirs(env) {
		for _, name := range []string{"opencode", "opencode2"} {
			// With a folder given, LookPath only checks the mode and adds Windows' extensions.
			path, err := exec.LookPath(filepath.Join(dir, name))
			same := func(other string) bool { return paths.Same(path, other) }
			if err == nil && !slices.ContainsFunc(found, same) {
				found = append(found, path)
			}
		}
	}
	return found
}

func searchDirs(env paths.Env) []string {
	// A relative entry would run whatever a cloned repository holds. A shim needs
	// the real HOME to choose a version, so what it stands for is listed instead.
	dirs := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || isShimFolder(dir)
	})
	for _, place := range offPath {
		base := env.Abs("~/" + place.fallback)
		if set := env.Get(place.variable); place.variable != "" && set != "" {
			base = env.Abs(set)
		} else if _, err := env.Home(); err != nil {
			continue
		}
		matches, _ := filepath.Glob(filepath.Join(base, filepath.FromSlash(place.pattern)))
		slices.Reverse(matches) // later versions first
		dirs = append(dirs, matches...)
	}
	return dirs
}

func isShimFolder(dir string) bool {
	manager, name := filepath.Base(filepath.Dir(dir)), filepath.Base(dir)
	return name == "shims" && (manager == "mise" || manager == ".asdf") || name == "bin" && manager == ".volta"
}

var versionNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d+)\.\d+\.\d+`) })

// Identify asks the program at path for its version. Even that makes a host
// create its folders, so it is given a throwaway home.
func Identify(ctx context.Context, env paths.Env, path string) (Binary, error) {
	program, err := exec.LookPath(env.Abs(path))
	if err != nil {
		return Binary{}, fmt.Errorf("%s is not a program that can be run; give the path of the opencode executable", path)
	}
	home, err := os.MkdirTemp("", "pantheon-host-")
	if err != nil {
		return Binary{}, err
	}
	defer os.RemoveAll(home)
	env = withScratchState(env, home).With("HOME="+home, "USERPROFILE="+home, "XDG_CONFIG_HOME="+home, "OPENCODE_CONFIG_DIR=")

	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var out, errOut process.Tail
	cmd := exec.Command(program, "--version")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = home, env.Vars, &out, &errOut
	if err := process.Run(ctx, cmd); err != nil {
		return Binary{}, fmt.Errorf("%s --version failed: %w%s", program, err, errOut.Quoted())
	}
	match := versionNumber().FindStringSubmatch(out.String())
	if match == nil {
		return Binary{}, fmt.Errorf("%s --version printed no version number%s", program, out.Quoted())
	}
	binary := Binary{Path: program, Version: match[0], Host: opencode.HostNamed(match[1])}
	if binary.Host == 0 {
		return Binary{}, fmt.Errorf("%s is version %s; Pantheon works with OpenCode 1.x and 2.x", program, match[0])
	}
	return binary, nil
}

// Installed identifies, side by side, every program that Find lists. The
// error joins those that gave no usable version.
func Installed(ctx context.Context, env paths.Env) ([]Binary, error) {
	found := Find(env)
	binaries, failures := make([]Binary, len(found)), make([]error, len(found))
	var group sync.WaitGroup
	for i, path := range found {
		group.Go(func() { binaries[i], failures[i] = Identify(ctx, env, path) })
	}
	group.Wait()
	return slices.DeleteFunc(binaries, func(b Binary) bool { return b.Path == "" }), errors.Join(failures...)
}

// Choose identifies the program at path or, when path is empty, the first that Find lists.
func Choose(ctx context.Context, env paths.Env, path string) (Binary, error) {
	if path == "" {
		found := Find(env)
		if len(found) == 0 {
			return Binary{}, ErrNotInstalled
		}
		path = found[0]
	}
	return Identify(ctx, env, path)
}

// withScratchState moves everything that a host stores, but not its config, into dir.
func withScratchState(env paths.Env, dir string) paths.Env {
	return env.With(
		"XDG_DATA_HOME="+filepath.Join(dir, "data"),
		"XDG_STATE_HOME="+filepath.Join(dir, "state"),
		"XDG_CACHE_HOME="+filepath.Join(dir, "cache"),
		"OPENCODE_DB="+filepath.Join(dir, "opencode.db"),
		"OPENCODE_DISABLE_AUTOUPDATE=1",
	)
}
