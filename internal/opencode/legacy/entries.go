// Package legacy recognises and heals what the Python release of Pantheon
// wrote into a config. It touches no file.
package legacy

import (
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
)

// Script is one of the five Python servers.
type Script struct {
	Server   string // as in `pantheon serve NAME`
	Old, New string // its file name before and after the 1.6 line renamed it
	options  []string
}

// Scripts are all five.
func Scripts() []Script {
	return []Script{
		{"resources", "mcp_resources_server.py", "mcp_resources.py", nil},
		{"code-mode", "code_mode_server.py", "code_mode.py", []string{launch.ScriptsDir}},
		{"memory", "memory_mcp_server.py", "memory_mcp.py", nil},
		{"persistence", "mcp_persistence_server.py", "mcp_persistence.py", []string{launch.ProjectDB, launch.GlobalDB}},
		{"vision", "pantheon_vision_server.py", "pantheon_vision.py", nil},
	}
}

// Python is a command that runs one of the Python servers.
type Python struct {
	Script
	Command []string
	At      int    // the script's place in Command
	Cwd     string // the entry's, if it has one
}

// Recognise tells a Python server by its name and its script together.
func Recognise(name string, command []string, cwd string) (Python, bool) {
	for _, script := range Scripts() {
		at := slices.IndexFunc(command, func(word string) bool { return launch.Base(word) == script.Old || launch.Base(word) == script.New })
		if name == "pantheon-"+script.Server && at >= 0 {
			return Python{script, command, at, cwd}, true
		}
	}
	return Python{}, false
}

// RecogniseEntry is Recognise for an entry of an OpenCode config.
func RecogniseEntry(entry opencode.Entry) (Python, bool) {
	return Recognise(entry.Key(), entry.Command(), entry.Value.Get("cwd").Text())
}

// Path is the script as the command names it.
func (p Python) Path() string { return p.Command[p.At] }

// Runtime is the folder above the script's folder, from which the server resolved its data.
func (p Python) Runtime() string { return join(p.Cwd, p.Path(), "../..") }

// Options are the arguments that `pantheon serve` takes too, with paths that no
// longer depend on the script's place, and the names of those that it does not take.
func (p Python) Options() (kept, dropped []string) {
	for _, argument := range launch.Split(p.Command[p.At+1:]) {
		flag, value := argument.Flag, argument.Value
		if !slices.Contains(p.options, flag) {
			if word, _, _ := strings.Cut(argument.Words[0], "="); strings.HasPrefix(word, "-") {
				dropped = append(dropped, word)
			}
			continue
		}
		base := p.Cwd
		if flag == launch.ProjectDB {
			base = p.Runtime()
		}
		if !isRooted(value) {
			value = join(base, value)
		}
		kept = append(kept, flag, value)
	}
	return kept, dropped
}

// DropsCwd reports whether the cwd served only to find the script, and would hide the real project from the server.
func (p Python) DropsCwd() bool {
	return !isRooted(p.Path()) || join(p.Cwd) == p.Runtime() || join(p.Cwd) == "."
}

// isRooted is true for a path of any system that needs no working directory.
func isRooted(file string) bool {
	return file != "" && strings.ContainsRune(`/\~{`, rune(file[0])) || len(file) > 2 && file[1] == ':'
}

// join resolves paths of any system, and answers in that system's spelling.
func join(parts ...string) string {
	joined, backslashes, share := ".", false, false
	for _, part := range parts {
		if isRooted(part) {
			joined, backslashes, share = "", strings.Contains(part, `\`), strings.HasPrefix(part, `\\`)
		}
		joined = path.Join(joined, strings.ReplaceAll(part, `\`, "/"))
	}
	if share {
		joined = "/" + joined
	}
	if backslashes {
		return strings.ReplaceAll(joined, "/", `\`)
	}
	return joined
}
