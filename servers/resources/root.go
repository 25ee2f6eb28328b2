package resources

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const maxFileBytes = 4 << 20

// root is a folder that nothing read from it may leave. It may itself be a link.
type root struct {
	dir     string
	builtIn bool       // dir is then a folder of the pack
	files   tool.Files // when set, it too must allow each path
}

// projectRoots are folders of the caller's project, and none when it has no project.
func projectRoots(call *tool.Call, folders ...string) (roots []root) {
	project, err := call.Project()
	if err != nil {
		return nil
	}
	for _, folder := range folders {
		roots = append(roots, root{dir: filepath.Join(project, folder), files: call.Files})
	}
	return roots
}

// globalRoots are folders under PANTHEON_HOME, then under OpenCode's global config folder.
func globalRoots(call *tool.Call, folders ...string) (roots []root) {
	for _, find := range []func() (string, error){call.Env.Data, call.Env.GlobalConfig} {
		base, err := find()
		for _, folder := range folders {
			if r := (root{dir: filepath.Join(base, folder)}); err == nil && !slices.Contains(roots, r) {
				roots = append(roots, r)
			}
		}
	}
	return roots
}

func blocked(name string) error {
	return fmt.Errorf("path traversal blocked: %.200q leads out of its folder", name)
}

func checkLocal(name string) error {
	if !filepath.IsLocal(strings.ReplaceAll(name, `\`, "/")) {
		return blocked(name)
	}
	return nil
}

// locate follows links to the real path of name.
func (r root) locate(name string) (string, error) {
	if err := checkLocal(name); err != nil {
		return "", err
	}
	file := filepath.Join(r.dir, name)
	if r.files != nil {
		if _, err := r.files.Resolve(file); err != nil {
			return "", err
		}
	}
	dir, noDir := links.Follow(r.dir)
	file, noFile := links.Follow(file)
	if err := errors.Join(noDir, noFile); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", fs.ErrNotExist
	} else if err != nil {
		return "", unreadable(name, err)
	}
	if _, inside := paths.Within(dir, file); !inside {
		return "", blocked(name)
	}
	return file, nil
}

func (r root) read(name string) (string, error) {
	if r.builtIn {
		text, err := fs.ReadFile(pack.FS(), path.Join(r.dir, name))
		if err != nil {
			return "", fs.ErrNotExist
		}
		return string(text), nil
	}
	file, err := r.locate(name)
	if err != nil {
		return "", err
	}
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return "", unreadable(name, errors.New(strings.ReplaceAll(err.Error(), file, "it")))
	}
	return string(text), nil
}

func unreadable(name string, err error) error {
	return fmt.Errorf("cannot read %.200q: %w", name, paths.Cause(err))
}

// list gives the sorted entries of a folder without the hidden ones, and nothing for what is no folder.
func (r root) list(folder string) []fs.DirEntry {
	var entries []fs.DirEntry
	if r.builtIn {
		entries, _ = fs.ReadDir(pack.FS(), path.Join(r.dir, folder))
	} else if dir, err := r.locate(folder); err == nil && paths.IsDir(dir) {
		entries, _ = os.ReadDir(dir)
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
}

// readFirst reads name from the first root that has it.
func readFirst(roots []root, name string) (string, error) {
	for _, r := range roots {
		if text, err := r.read(name); !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	return "", fs.ErrNotExist
}
