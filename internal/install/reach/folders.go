package reach

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// marks are the names that give a folder settings of its own.
var marks = [...]string{"opencode.json", "opencode.jsonc", ".opencode", ".pantheon"}

// FoldersOf are "" for the root, and then each folder that has settings by one of these files, sorted.
func FoldersOf(files []string) []string {
	folders := []string{""}
	for _, file := range files {
		if !strings.Contains(file, "opencode") && !strings.Contains(file, ".pantheon") {
			continue
		}
		parts := strings.Split(file, "/")
		if at := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(marks[:], part) }); at > 0 && !slices.Contains(parts[:at], "node_modules") {
			folders = append(folders, path.Join(parts[:at]...))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// Folders are those of a scope in which a host finds other settings than in the folder above. What git ignores is left out.
func Folders(ctx context.Context, scope planning.Scope) ([]string, error) {
	const maxListing = 256 << 20
	env := scope.Env
	if env.Dir = scope.Root; scope.Global {
		return FoldersOf(nil), nil
	}
	if opencode.SiteOf(env).Repository != "" {
		listing, err := git.Output(ctx, env, maxListing, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*opencode*", "*.pantheon*")
		if err == nil {
			return FoldersOf(strings.Split(string(listing), "\x00")), nil
		}
	}
	// A check needs no git, and without it nothing counts as ignored.
	var files []string
	err := fs.WalkDir(os.DirFS(scope.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist):
			return nil // nor can a host start there
		case err != nil:
			return err
		case slices.Contains(marks[:], entry.Name()):
			files = append(files, name)
		case entry.Name() != "node_modules" && entry.Name() != ".git":
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return FoldersOf(files), err
}

// Places are the repository's files that a host loads when it starts in one of a scope's folders.
func Places(scope planning.Scope, host permissions.Host, folder string) []opencode.Place {
	if scope.Global {
		return scope.Places(host)
	}
	top := cmp.Or(opencode.SiteOf(paths.Env{Dir: scope.Root}).Repository, scope.Root)
	if scope.Env.IsGlobal(top) {
		top = scope.Root // a home that is kept in git is no part of the project
	}
	dirs := []string{planning.Abs(scope, folder)}
	for dirs[0] != top && dirs[0] != filepath.Dir(dirs[0]) {
		dirs = slices.Insert(dirs, 0, filepath.Dir(dirs[0]))
	}
	return opencode.NestedPlaces(host, dirs...)
}

// In is the team of a host that starts in one of a scope's folders, by the repository's files alone. The host may not start.
func In(scope planning.Scope, loader *opencode.Loader, host permissions.Host, folder string) *Team {
	env := scope.Env
	env.Dir = planning.Abs(scope, folder)
	t := New(WithToolset(loader.ResolvePlaces(host, Places(scope, host, folder)), loader.Files, env, scope))
	t.Folder = folder
	t.loadScripts(loader.Files, env, env.Dir)
	return t
}

// OnMachine are the teams of setups that have this machine's layers, with the scripts that code-mode would run in env.
func OnMachine(env paths.Env, setups ...*opencode.Setup) (teams []*Team) {
	var global []string
	if data, err := env.Data(); err == nil {
		global = []string{filepath.Join(data, scripts.GlobalFolder)}
	}
	for _, setup := range setups {
		teams = append(teams, New(setup))
		teams[len(teams)-1].loadScripts(opencode.Disk{}, env, env.Project(), global...)
	}
	return teams
}

// loadScripts reads the approved scripts of a project, from the first of the folders that holds a script.
func (t *Team) loadScripts(files opencode.Files, env paths.Env, root string, more ...string) {
	var options tool.Options
	if entry := t.Servers[string(codeMode)]; entry.Item != nil {
		command, _ := launch.Parse(entry.Command())
		options, _ = command.Options()
	}
	t.onlyConfined = options.RequireSandbox
	var folders []string
	for _, name := range scripts.Folders() {
		folders = append(folders, filepath.Join(root, filepath.FromSlash(name)))
	}
	if folders = append(folders, more...); options.ScriptsDir != "" {
		folders = []string{env.Abs(options.ScriptsDir)}
	}
	for _, folder := range folders {
		names, err := files.List(folder)
		if err == nil && !slices.ContainsFunc(names, scripts.IsName) {
			continue
		}
		if t.scriptsIn, t.scriptsErr = folder, err; err == nil {
			t.Scripts, t.scriptsErr = scripts.Approved(folder, options.RequireSandbox, files.Read)
		}
		return
	}
}

// Programs are what runs beyond the rules for a team from In, its approved scripts included.
func (t *Team) Programs(scope planning.Scope, files opencode.Files) []opencode.Program {
	programs := t.Setup.Programs(files, Places(scope, t.Host, t.Folder), planning.Abs(scope, t.Folder))
	add := func(name, value string) {
		programs = append(programs, opencode.Program{Kind: opencode.Script, Name: name, Value: value, Source: permissions.Source{File: filepath.Join(t.scriptsIn, name), Line: 1}})
	}
	for _, script := range t.Scripts {
		add(script.Name, script.Digest)
	}
	if t.scriptsErr != nil {
		add(scripts.ManifestName, t.scriptsErr.Error())
	}
	return programs
}
