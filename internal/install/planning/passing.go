package planning

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const nodeModules = "node_modules"

// passingFolders are emptied with a cache, or are named after a version and go at the next upgrade.
var passingFolders = [...]string{
	"/" + nodeModules + "/", // npx, npm, pnpm, Yarn and Bun
	"/Cellar/", "/Caskroom/", "/nix/store/", "/mise/installs/", "/.asdf/installs/", "/aquaproj-aqua/pkgs/", "/golangenv-",
}

// IsPassing reports whether a program lies where no entry may name it: in one of
// a package manager's passing folders, or where `go run` left it.
func IsPassing(program string) bool {
	folder, whole := filepath.Base(filepath.Dir(program)), filepath.ToSlash(program)
	inGoCache := len(folder) == 64+len("-d") && strings.HasSuffix(folder, "-d")
	return inGoCache || folder == "exe" && strings.Contains(whole, "/go-build") ||
		slices.ContainsFunc(passingFolders[:], func(passing string) bool { return strings.Contains(whole, passing) })
}

// CopyOfProgram is where a passing program copies itself.
func CopyOfProgram(env paths.Env) (string, error) {
	home, err := env.Home()
	file := filepath.Join(home, ".local", "bin", launch.Program)
	if runtime.GOOS == "windows" {
		file += ".exe"
	}
	return file, err
}

// lastingPath is PATH without the folders that npx and the like add while they run.
func lastingPath(env paths.Env) []string {
	return slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || IsPassing(filepath.Join(dir, launch.Program))
	})
}

// WithLastingPath is env as a host will have it once this command has ended.
func WithLastingPath(env paths.Env) paths.Env {
	return env.With("PATH=" + strings.Join(lastingPath(env), string(filepath.ListSeparator)))
}

// Launchers are the commands on PATH that start the npm package through Node.
func Launchers(env paths.Env) (found []string) {
	for _, dir := range lastingPath(env) {
		if program, err := exec.LookPath(filepath.Join(dir, launch.Program)); err == nil && isLauncher(program) {
			found = append(found, program)
		}
	}
	return found
}

// isLauncher knows npm's link, and the short script that pnpm, and npm on Windows, write instead.
func isLauncher(program string) bool {
	target, _ := filepath.EvalSymlinks(program)
	script, _ := textfile.ReadBytes(program, 16<<10) // the binary is larger
	return strings.Contains(target, nodeModules) || bytes.Contains(script, []byte(nodeModules))
}
