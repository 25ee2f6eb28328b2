package codemode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	copyPrefix = ".running-"
	// ignoreCopies hides the copies, and itself, from a script that runs git.
	ignoreCopies = "/.gitignore\n/" + copyPrefix + "*\n"
	// memoryLimitKB is for each process's data. A limit on address space would stop Node and Go from starting.
	memoryLimitKB = 1 << 20
)

// withCopy calls run with a private copy of the bytes that were hashed, so that
// no edit between the check and the end of the run takes effect. The copy lies
// beside the script, where $0 and __file__ lead to the same neighbours.
func (f Folder) withCopy(name string, source []byte, run func(script string) error) error {
	if err := f.checkLinks(""); err != nil {
		return err
	}
	file, err := os.CreateTemp(f.Dir, copyPrefix+"*-"+name)
	if err == nil {
		defer f.hideCopies()()
	} else if file, err = os.CreateTemp("", copyPrefix+"*-"+name); err != nil { // the folder is read-only
		return err
	}
	_, err = file.Write(source)
	if err = errors.Join(err, file.Chmod(0o700), file.Close()); err == nil {
		err = run(file.Name())
	}
	_ = os.Remove(file.Name())
	return err
}

// hideCopies leaves a .gitignore of the user's alone.
func (f Folder) hideCopies() (undo func()) {
	ignore := filepath.Join(f.Dir, ".gitignore")
	_ = atomicfile.Create(ignore, []byte(ignoreCopies), 0o644) // the script runs either way
	return func() {
		inUse := f.sweepCopies()
		if text, _ := textfile.ReadBytes(ignore, int64(len(ignoreCopies))); !inUse && string(text) == ignoreCopies {
			_ = os.Remove(ignore)
		}
	}
}

// sweepCopies removes the copies that a killed server left, and reports whether any other is there.
func (f Folder) sweepCopies() (inUse bool) {
	const abandoned = 24 * time.Hour // no run lasts that long, even across a night's suspend
	entries, _ := os.ReadDir(f.Dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), copyPrefix) {
			continue
		}
		info, err := entry.Info()
		if err == nil && (time.Since(info.ModTime()) < abandoned || os.Remove(filepath.Join(f.Dir, entry.Name())) != nil) {
			inUse = true
		}
	}
	return inUse
}

// command starts the interpreter that the script names. Reading the #! line
// here, not in the kernel, needs no executable bit and works on Windows too.
func command(name string, source []byte, timeout int, args []string) (*exec.Cmd, error) {
	words := interpreter(name, source)
	if runtime.GOOS == "windows" {
		words = onWindows(words)
	}
	program, err := exec.LookPath(words[0])
	if err != nil {
		return nil, fmt.Errorf("its interpreter %s is not installed; install it or change the #! line", words[0])
	}
	args = slices.Concat(words[1:], args)
	if runtime.GOOS != "linux" {
		return exec.Command(program, args...), nil
	}
	// A limit that is already lower stays. The arguments are never read as shell text.
	limits := fmt.Sprintf(`{ ulimit -d %d; ulimit -t %d; } 2>/dev/null; exec "$@"`, memoryLimitKB, (timeout+5)*runtime.NumCPU())
	return exec.Command("/bin/sh", slices.Concat([]string{"-c", limits, "sh", program}, args)...), nil
}

// interpreter is the #! line's program and its one argument, if any.
func interpreter(name string, source []byte) []string {
	first, _, _ := bytes.Cut(textfile.Decode(source), []byte("\n"))
	line, isShebang := strings.CutPrefix(string(first), "#!")
	line = strings.TrimSpace(line)
	switch end := strings.IndexAny(line, " \t"); {
	case isShebang && end > 0:
		return []string{line[:end], strings.TrimSpace(line[end:])}
	case isShebang && line != "":
		return []string{line}
	case hasExtension(name, ".py"):
		return []string{"/usr/bin/env", "python3"}
	}
	return []string{"/bin/sh"}
}

// onWindows keeps only the program's name, to be found on PATH.
func onWindows(words []string) []string {
	if path.Base(words[0]) == "env" && len(words) > 1 {
		words = strings.Fields(strings.TrimPrefix(words[1], "-S "))
	}
	words[0] = path.Base(words[0])
	// python3.exe is usually a stub that opens the Microsoft Store.
	if _, err := exec.LookPath("py"); err == nil && strings.HasPrefix(words[0], "python") {
		words[0] = "py"
	} else if words[0] == "python3" {
		words[0] = "python"
	}
	if shell := gitShell(words[0]); shell != "" {
		words[0] = shell
	}
	return words
}

// gitShell finds sh or bash in Git for Windows, which puts only git on PATH, from cmd or mingw64\bin.
// It comes before a bash on PATH, since that is WSL's and cannot open the script's path.
func gitShell(name string) string {
	git, err := exec.LookPath("git")
	if err != nil || name != "sh" && name != "bash" {
		return ""
	}
	for _, up := range []string{"..", "../.."} {
		if shell := filepath.Join(filepath.Dir(git), up, "bin", name+".exe"); paths.Exists(shell) {
			return shell
		}
	}
	return ""
}

// environment holds little, since the host's variables include its users' keys.
func environment(env paths.Env, project string) []string {
	passed := []string{"PATH", "HOME", "LANG", "SHELL", "USER", "PANTHEON_HOME", "OPENAI_API_KEY", "OPENAI_BASE_URL", "EVAL_JUDGE_MODEL"}
	// The last value of a name wins.
	vars := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + os.TempDir()}
	if runtime.GOOS == "windows" {
		passed = append(passed, "SystemRoot", "ComSpec", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP")
		// Windows has no HOME, and Python would write to a pipe in the system's code page.
		vars = append(vars, "HOME="+cmp.Or(env.Get("USERPROFILE"), os.TempDir()), "PYTHONUTF8=1")
	}
	for _, name := range passed {
		if value := env.Get(name); value != "" {
			vars = append(vars, name+"="+value)
		}
	}
	if project != "" {
		vars = append(vars, "PANTHEON_PROJECT="+project)
	}
	return vars
}
