package resources

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

const mostListed = 200

// noteRoots hold plans or the memory bank. These are the user's own files, so
// the global folder too is open only to a caller who may reach it.
func noteRoots(call *tool.Call, kind string) ([]root, error) {
	if _, err := call.Project(); err != nil {
		return nil, err
	}
	roots := projectRoots(call, ".pantheon/"+kind)
	for _, r := range globalRoots(call, kind) {
		if _, err := call.Resolve(r.dir); err == nil {
			r.files = call.Files
			roots = append(roots, r)
		}
	}
	return roots, nil
}

// readDeepwork takes plan and status from one root, so that they are of the same task.
func readDeepwork(call *tool.Call, slug, file string, missing error) (string, error) {
	roots, err := noteRoots(call, "deepwork")
	if err = cmp.Or(err, checkLocal(slug)); err != nil {
		return "", err
	}
	for _, r := range roots {
		if _, err := r.locate(slug); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		text, err := r.read(path.Join(slug, file))
		if errors.Is(err, fs.ErrNotExist) {
			return "", missing
		}
		return text, err
	}
	tasks := cmp.Or(strings.Join(namesIn(roots, "."), ", "), "none")
	return "", tool.NoResource(fmt.Sprintf("Deepwork task %.200q not found (tasks in .pantheon/deepwork: %s). %s", slug, tasks, missing))
}

func readPlan(call *tool.Call, slug string) (string, error) {
	return readDeepwork(call, slug, "PLAN.md", tool.NoResource("It has no PLAN.md yet."))
}

func readStatus(call *tool.Call, slug string) (string, error) {
	const unwritten = tool.NoResource("It has no STATUS.md yet, so it counts as IN PROGRESS")
	text, err := readDeepwork(call, slug, "STATUS.md", unwritten)
	if errors.Is(err, unwritten) { // the task is there, and this is its status
		return unwritten.Error(), nil
	}
	return text, err
}

func readMemoryBank(call *tool.Call, name string) (string, error) {
	roots, err := noteRoots(call, "memory-bank")
	if err != nil {
		return "", err
	}
	name = cmp.Or(name, ".")
	if names := namesIn(roots, name); len(names) > 0 {
		return "- " + strings.Join(names, "\n- "), nil
	}
	text, err := readFirst(roots, name)
	if errors.Is(err, fs.ErrNotExist) {
		held := cmp.Or(strings.Join(namesIn(roots, "."), ", "), "nothing yet")
		return "", tool.NoResource(fmt.Sprintf("%.200q not found in the memory bank (.pantheon/memory-bank), which holds %s.", name, held))
	}
	return text, err
}

// namesIn lists a folder across roots, each name as a path from the root.
func namesIn(roots []root, folder string) (names []string) {
	for _, r := range roots {
		for _, entry := range r.list(folder) {
			name := path.Join(folder, entry.Name())
			if entry.IsDir() {
				name += "/"
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > mostListed {
		return append(names[:mostListed], fmt.Sprintf("and %d more", len(names)-mostListed))
	}
	return names
}
