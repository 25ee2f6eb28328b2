package service

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// RootHeader names a request's project.
const RootHeader = servicestate.RootHeader

// confinedFiles is the file system as one caller may see it.
type confinedFiles struct {
	identity
	env       paths.Env
	state     servicestate.Folder
	named     string                 // the value of RootHeader
	askClient func() (string, error) // nil when there is no one to ask
	refused   *atomic.Bool           // nil when no one wants to know
}

// OwnFiles is the file system as the local secret sees it from env's working directory.
func OwnFiles(env paths.Env) (tool.Files, error) {
	state, err := servicestate.In(env)
	if err != nil {
		return nil, err
	}
	access, err := state.Access()
	owner := identity{caller: tool.Caller{Client: servicestate.LocalClient}, roots: access.Roots, output: access.Output}
	return &confinedFiles{identity: owner, env: env.With("PANTHEON_PROJECT="), state: state, askClient: func() (string, error) { return env.Dir, nil }}, err
}

// workingDir is where the client works. Only a folder that the client's host
// gave is searched upward for its project; a named one is the project.
func (f *confinedFiles) workingDir() (dir string, searchUpward bool, err error) {
	if f.named != "" {
		name, rel, _ := strings.Cut(f.named, ":")
		root, err := f.roots.Named(name)
		if err != nil {
			return "", false, f.refuse(err.Error())
		}
		dir, err = f.confine(filepath.Join(root.Dir, filepath.FromSlash(rel)), f.named)
		if err == nil && !paths.IsDir(dir) {
			err = fmt.Errorf("%.200s is not a folder", f.named)
		}
		return dir, false, err
	}
	if fixed := f.env.Get("PANTHEON_PROJECT"); fixed != "" {
		dir, err = f.confine(f.env.Abs(fixed), "the server's PANTHEON_PROJECT")
		return dir, false, err
	}
	if f.askClient != nil {
		if dir, err = f.askClient(); err != nil {
			return "", false, err
		}
	}
	switch {
	case dir != "":
		if dir, err = f.confine(dir, "the client's folder "+dir); err != nil && len(f.roots) > 0 {
			err = fmt.Errorf("%w. To work in one of yours, name it in the %s header", err, RootHeader)
		}
		return dir, true, err
	case len(f.roots) == 1 && f.caller.Client != servicestate.LocalClient:
		dir, err = f.confine(f.roots[0].Dir, f.roots[0].Name)
		return dir, false, err
	}
	return "", false, fmt.Errorf("%w: name a root in the %s header. %s", tool.ErrNoProject, RootHeader, f.advice())
}

func (f *confinedFiles) Project() (string, error) {
	dir, searchUpward, err := f.workingDir()
	if err != nil || !searchUpward {
		return dir, err
	}
	if project, found := (paths.Env{Dir: dir, Vars: f.env.Vars}).FindProject(); found {
		if project, approved := f.roots.Confine(project); approved {
			return project, nil
		}
	}
	return dir, nil
}

func (f *confinedFiles) Quietly() tool.Files {
	quiet := *f
	quiet.refused = nil
	return &quiet
}

func (f *confinedFiles) Resolve(path string) (string, error) {
	absolute, rooted := f.roots.Expand(path)
	if !rooted {
		from := f.env
		if !paths.IsAnchored(path) {
			var err error
			if from.Dir, _, err = f.workingDir(); err != nil {
				return "", err
			}
		}
		absolute = from.Abs(path)
	}
	// A server may have chosen the path, and a token need not learn where the owner's home is.
	return f.confine(absolute, f.env.Short(path))
}

func (f *confinedFiles) confine(path, given string) (string, error) {
	target, approved := f.roots.Confine(path)
	if !approved {
		return "", f.refuse(fmt.Sprintf("%.300s is outside the approved roots", given))
	}
	if f.state.Holds(target) {
		return "", f.refuse(fmt.Sprintf("%.300s is in the service's own folder, which no root opens", given))
	}
	return target, nil
}

func (f *confinedFiles) refuse(cause string) error {
	if f.refused != nil {
		f.refused.Store(true)
	}
	return fmt.Errorf("%s. %s", strings.TrimSuffix(cause, "?"), f.advice())
}

func (f *confinedFiles) advice() string {
	var names []string
	for _, root := range f.roots {
		names = append(names, root.Name)
	}
	advice := fmt.Sprintf("Your roots: %s. The service's owner approves one with `pantheon service root add NAME DIR`", cmp.Or(strings.Join(names, ", "), "none"))
	if f.caller.Client != servicestate.LocalClient {
		advice += ", and gives it to a token with `pantheon service token create --root NAME`"
	}
	return advice
}

func (f *confinedFiles) Display(path string) string {
	exports, err := f.ExportDir()
	if err != nil {
		return f.roots.Display(path)
	}
	return append(slices.Clip(f.roots), servicestate.Root{Name: servicestate.OutputRoot, Dir: exports}).Display(path)
}

func (f *confinedFiles) ExportDir() (string, error) {
	if f.output != "" {
		return f.output, nil
	}
	return tool.LocalCall(f.env, tool.Options{}, nil).ExportDir()
}
