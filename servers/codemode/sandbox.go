package codemode

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/sys/sandbox"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// canConfine is replaced by a test of a system that cannot.
var canConfine = sandbox.Available

// confinement is a script's sandbox, as it applies to one project.
type confinement struct {
	scripts.Sandbox
	folder        Folder
	project, home string // without links; "" when there is none
	policy        sandbox.Policy
	resolved      map[string]string // the guarded paths, which are the same for each grant
}

// confine judges what a script declares. It creates nothing.
func (f Folder) confine(declared scripts.Sandbox) (*confinement, error) {
	c := &confinement{Sandbox: declared, folder: f, resolved: map[string]string{}, policy: sandbox.Policy{Network: declared.Network}}
	if home, err := f.call.Env.Home(); err == nil {
		c.home, _ = links.Real(home)
	}
	if project, err := f.call.Project(); err == nil {
		c.project, _ = links.Real(project)
	}
	for _, name := range declared.Write {
		path, err := c.resolve("write", name)
		if err != nil {
			return nil, err
		}
		if covered := c.setupIn(path); covered != "" {
			return nil, scripts.CoversSetup(name, f.call.Display(covered))
		}
		c.policy.Write = append(c.policy.Write, path)
	}
	for _, name := range declared.Read {
		path, err := c.resolve("read", name)
		if err != nil {
			return nil, err
		}
		c.policy.Read = append(c.policy.Read, path)
	}
	return c, nil
}

// spelt is a declared path made absolute, with its links still in it.
func (c *confinement) spelt(name string) string {
	path := paths.Env{Dir: c.project, Vars: c.folder.call.Env.Vars}.Abs(name)
	if project, err := c.folder.call.Project(); err == nil {
		if rel, inside := paths.Within(project, path); inside {
			return filepath.Join(c.project, rel)
		}
	}
	return path
}

// resolve follows no link out of a folder in which an agent, or the script itself, could have made it.
func (c *confinement) resolve(key, name string) (string, error) {
	spelt := c.spelt(name)
	if !filepath.IsAbs(spelt) || name[0] == '~' && c.home == "" {
		return "", fmt.Errorf("%s: %s counts from a project or home folder, and none is known", key, name)
	}
	path, ok := links.Real(spelt)
	if !ok {
		return "", fmt.Errorf("%s: the links of %s form a loop", key, name)
	}
	for _, writable := range append([]string{"."}, c.Write...) {
		dir := c.spelt(writable)
		if resolved, _ := links.Real(dir); isBelow(dir, spelt) && !holds(resolved, path) {
			return "", fmt.Errorf("%s: %s is a link that leads out of its folder; name the place that it leads to", key, name)
		}
	}
	return path, nil
}

func holds(dir, path string) bool {
	_, inside := paths.Within(dir, path)
	return inside && dir != ""
}

func isBelow(dir, path string) bool { return dir != path && holds(dir, path) }

// setupIn returns what a script could change through path to run code outside its sandbox, or "".
func (c *confinement) setupIn(path string) string {
	env := c.folder.call.Env
	for _, whole := range []string{c.project, c.home} {
		if whole != "" && holds(path, whole) {
			return whole
		}
	}
	guarded := []string{c.folder.Dir}
	for _, find := range []func() (string, error){env.GlobalConfig, env.HostData, env.Data, env.State, env.Cache, os.Executable} {
		if dir, err := find(); err == nil {
			guarded = append(guarded, dir)
		}
	}
	if cache, err := env.Cache(); err == nil {
		guarded = append(guarded, filepath.Join(filepath.Dir(cache), "opencode")) // its plugins
	}
	for _, name := range scripts.SetupPaths() {
		// Any of them may be a link into path, and path may be another project.
		for _, root := range []string{c.project, path} {
			if root != "" && (root == c.project || paths.Exists(filepath.Join(root, name))) {
				guarded = append(guarded, filepath.Join(root, name))
			}
		}
	}
	if pointer, err := textfile.Read(filepath.Join(c.project, ".git"), 4096); err == nil {
		guarded = append(guarded, paths.Env{Dir: c.project}.Abs(strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:"))))
	}
	rel, inProject := paths.Within(c.project, path)
	for _, other := range guarded {
		resolved, known := c.resolved[other]
		if !known {
			resolved, _ = links.Real(other)
			c.resolved[other] = resolved
		}
		isNotes := inProject && resolved == filepath.Join(c.project, ".pantheon") && scripts.IsNotes(filepath.ToSlash(rel))
		if holds(path, other) || holds(path, resolved) || holds(resolved, path) && !isNotes && !holds(resolved, c.project) {
			return other
		}
	}
	return ""
}

// open adds what every confined script may read, unless that would open the home folder.
func (c *confinement) open(names ...string) {
	for _, name := range names {
		if path, err := filepath.EvalSymlinks(name); err == nil && filepath.IsAbs(path) && !holds(path, c.home) && !c.policy.Reads(path) {
			c.policy.Read = append(c.policy.Read, path)
		}
	}
}

// run gives the script a temporary folder, and creates the folders that it may write.
func (c *confinement) run(ctx context.Context, cmd *exec.Cmd, script string) error {
	temp, err := os.MkdirTemp("", "pantheon-script-")
	if err != nil {
		return err
	}
	defer removeWhole(temp)
	for _, path := range c.policy.Write {
		if !paths.Exists(path) {
			if err := os.MkdirAll(path, 0o755); err != nil {
				return err
			}
		}
	}
	private, _ := links.Real(temp)
	c.policy.Write = append(c.policy.Write, private, os.DevNull, "/dev/zero")
	c.open(systemFolders()...)
	c.open(c.project, c.folder.Dir, script)
	// A link in a folder of the project that is on PATH must not open what it leads to.
	searched := c.policy
	if project, err := c.folder.call.Project(); err == nil && !holds(c.project, c.home) {
		searched.Read = append(slices.Clip(searched.Read), project)
	}
	c.open(toolchain(c.folder.call.Env, searched)...)

	cmd.Env = append(cmd.Env, "TMPDIR="+private)
	if !c.Network {
		cmd.Env = slices.DeleteFunc(cmd.Env, func(pair string) bool { return strings.HasPrefix(pair, "OPENAI_") })
	}
	if config, _ := links.Real(filepath.Join(c.home, ".gitconfig")); !c.policy.Reads(config) {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull) // it may hold a token, and git stops at one that it may not read
	}
	release, err := sandbox.Confine(cmd, c.policy)
	if err != nil {
		return err
	}
	defer release()
	return process.Guard{EndDaemons: true, Remove: []string{temp, script}}.Run(ctx, cmd)
}

// removeWhole also removes folders that were left read-only, as Go's module cache is.
func removeWhole(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
