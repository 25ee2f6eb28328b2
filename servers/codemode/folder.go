// Package codemode runs a project's own scripts for agents. A script runs only
// while its bytes have the digest that the folder's manifest approves.
package codemode

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Folder is the one folder of scripts that a call uses.
type Folder struct {
	Dir  string
	call *tool.Call
}

// Locate returns the first folder that holds a script: the project's two, then
// the global one. Folders are never merged, so no script borrows another's approval.
func Locate(call *tool.Call) (Folder, error) {
	dir, err := chooseFolder(call)
	if err == nil {
		_, err = call.Resolve(dir)
	}
	if err != nil {
		return Folder{}, refuse(statusUnavailable, "%v", err)
	}
	return Folder{dir, call}, nil
}

func chooseFolder(call *tool.Call) (string, error) {
	if call.Options.ScriptsDir != "" {
		return call.Env.Abs(call.Options.ScriptsDir), nil
	}
	var dirs []string
	project, err := call.Project()
	if err == nil {
		for _, folder := range scripts.Folders() {
			dirs = append(dirs, filepath.Join(project, folder))
		}
	} else if !errors.Is(err, tool.ErrNoProject) {
		return "", err
	}
	if data, err := call.Env.Data(); err == nil {
		dirs = append(dirs, filepath.Join(data, scripts.GlobalFolder))
	} else if len(dirs) == 0 {
		return "", err
	}
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && len(scriptNames(dir)) > 0 {
			return dir, nil
		}
	}
	// With no script anywhere, name the place where the first one belongs.
	if project != "" {
		return filepath.Join(project, scripts.GlobalFolder), nil
	}
	return dirs[0], nil
}

func scriptNames(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read offers no script
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && scripts.IsName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func hasExtension(name, extension string) bool {
	return strings.EqualFold(filepath.Ext(name), extension)
}

// checkLinks refuses a file of the folder to which a repository's link leads out of the project.
func (f Folder) checkLinks(name string) error {
	if f.call.Options.ScriptsDir != "" {
		return nil
	}
	project, noProject := f.call.Project()
	if err := links.Check(f.call.Env, project, filepath.Join(f.Dir, name)); noProject == nil && err != nil {
		return refuse(statusUnavailable, "%s is behind a link that leads out of the project. %s", f.shown(name), finding.LinkOutside.Fix)
	}
	return nil
}

func (f Folder) shown(name string) string { return f.call.Display(filepath.Join(f.Dir, name)) }

// read returns a script's bytes.
func (f Folder) read(name string) ([]byte, error) {
	if !scripts.IsName(name) {
		return nil, refuse(statusInvalidInput, "%.100q is not a script's name; give the plain name of a .sh or .py file%s", name, f.hint(name))
	}
	target, err := links.Follow(filepath.Join(f.Dir, name))
	if err != nil {
		return nil, refuse(statusInvalidInput, "there is no script %.100q in %s%s", name, f.shown(""), f.hint(name))
	}
	dir, err := links.Follow(f.Dir)
	if _, inside := paths.Within(dir, target); err != nil || !inside {
		return nil, refuse(statusInvalidInput, "%s is a link that leads out of its folder; put the script itself there", f.shown(name))
	}
	source, err := textfile.ReadBytes(target, scripts.MaxBytes)
	if err != nil {
		return nil, refuse(statusInvalidInput, "%s", strings.ReplaceAll(err.Error(), target, f.shown(name)))
	}
	if textfile.IsUTF16(source) {
		return nil, refuse(statusInvalidInput, "%s is saved as UTF-16, which no interpreter reads; save it as UTF-8", f.shown(name))
	}
	return source, nil
}

func (f Folder) hint(name string) string { return suggest.Hint(name, scriptNames(f.Dir)) }

// State is how a script stands to the manifest.
type State string

// Only an Approved script runs.
const (
	Approved   State = "approved"
	Unapproved State = "unapproved"
	Changed    State = "changed" // since it was approved
	Missing    State = "missing" // approved, but not there
	Unusable   State = "unusable"
)

// Script is one row of a folder's listing.
type Script struct {
	Name        string `json:"name"`
	State       State  `json:"state"`
	Digest      string `json:"digest"` // of the file as it is now
	Description string `json:"description"`
	Problem     string `json:"problem"` // why it is unusable, or what is wrong with its frontmatter
}

// List returns the folder's scripts, and those that only its manifest names, by name.
func (f Folder) List() ([]Script, error) {
	m, err := f.readManifest()
	if err != nil {
		return nil, err
	}
	present := scriptNames(f.Dir)
	names := slices.AppendSeq(slices.Clone(present), maps.Keys(m.Digests))
	slices.Sort(names)
	listed := []Script{}
	for _, name := range slices.Compact(names) {
		if slices.Contains(present, name) {
			listed = append(listed, f.describe(name, m))
		} else {
			listed = append(listed, Script{Name: name, State: Missing})
		}
	}
	return listed, nil
}

func (f Folder) describe(name string, m scripts.Manifest) Script {
	source, err := f.read(name)
	if err != nil {
		return Script{Name: name, State: Unusable, Problem: err.Error()}
	}
	front := scripts.Read(source)
	script := Script{Name: name, State: stateOf(m, name, source), Digest: scripts.Digest(source), Description: front.Description, Problem: front.Warning}
	if _, err := f.checkLimits(name, front); err != nil {
		script.State, script.Problem = Unusable, err.Error()
	}
	return script
}

// The statuses that the Python server had, which prompts match on.
const (
	statusOK           = "OK"
	statusInvalidInput = "INVALID_INPUT"
	statusInvalidState = "INVALID_STATE"
	statusCorruptData  = "CORRUPT_DATA"
	statusConflict     = "CONFLICT"
	statusTimeout      = "TIMEOUT"
	statusUnavailable  = "UNAVAILABLE"
)

// refusal is why a script was not run or approved.
type refusal struct{ status, message string }

func (r refusal) Error() string { return r.message }

func refuse(status, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}
