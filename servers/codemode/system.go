package codemode

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/sandbox"
)

// systemFolders hold programs, libraries and settings that are the same for every user.
func systemFolders() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/proc", "/sys", "/nix/store", "/snap", "/home/linuxbrew/.linuxbrew",
		"/etc/resolv.conf", "/dev/random", "/dev/urandom", // the first is often a link into /run
		"/System/Library", "/Library", "/Applications/Xcode.app", "/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select",
	}
}

// toolchainParts are what the programs in a bin or shims folder need from beside it. The rest
// stays closed: ~/.cargo has credentials, and a project with a bin folder has its .env.
func toolchainParts() []string {
	return []string{"bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d"}
}

// toolchain lists what the programs on PATH need, but for that which lies in a folder already open.
func toolchain(env paths.Env, open sandbox.Policy) (needed []string) {
	home, _ := env.Home()
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if !filepath.IsAbs(dir) || open.Reads(dir) || !paths.IsDir(dir) {
			continue
		}
		needed = append(needed, dir)
		prefix := filepath.Dir(filepath.Clean(dir))
		switch name := filepath.Base(dir); {
		case name != "bin" && name != "shims" || paths.Same(prefix, home):
		case paths.Same(prefix, filepath.Join(home, ".local")): // its share and state hold logins
			needed = append(needed, filepath.Join(prefix, "lib"))
		case paths.Exists(filepath.Join(prefix, "go.env")), paths.Exists(filepath.Join(prefix, "jmods")):
			needed = append(needed, prefix) // Go or a JDK
		default:
			entries, _ := os.ReadDir(prefix)
			for _, entry := range entries {
				if slices.Contains(toolchainParts(), entry.Name()) {
					needed = append(needed, filepath.Join(prefix, entry.Name()))
				}
			}
		}
	}
	return append(needed, env.Abs("~/.rustup"), env.Abs("~/.config/git/ignore"), env.Abs("~/.config/git/attributes"))
}
