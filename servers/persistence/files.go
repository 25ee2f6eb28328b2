package persistence

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	projectScope = "project"
	globalScope  = "global"
	projectFile  = ".pantheon/persistence/project.db"
)

// place is a database file, which need not exist yet.
type place struct {
	path   string
	ignore bool // we chose its folder, inside a project, so git must not see it
}

func locate(call *tool.Call, scope string) (place, error) {
	if scope == globalScope {
		path, err := globalPath(call.Env, call.Options)
		return place{path: withinReach(call, path, call.Caller.Roots...)}, err
	}
	if named := call.Options.ProjectDB; paths.IsAnchored(named) && reaches(call, call.Env.Abs(named)) {
		return place{path: call.Env.Abs(named)}, nil
	}
	project, err := call.Project()
	if err != nil {
		return place{}, err
	}
	found := projectPlace(call.Env, project, call.Options)
	if _, inside := paths.Within(project, found.path); inside {
		_, err = call.Resolve(found.path) // a link in the project may lead out of the approved roots
		err = cmp.Or(err, links.Check(call.Env, project, found.path))
	} else {
		found.path = withinReach(call, found.path, project)
	}
	return found, err
}

// reaches reports whether the caller may see all of a file that several projects share.
func reaches(call *tool.Call, path string) bool {
	if call.Caller.Token == "" {
		return true
	}
	files := call.Files
	if asked, ok := files.(tool.Asking); ok {
		files = asked.Quietly()
	}
	_, outside := files.Resolve(path)
	return outside == nil
}

// withinReach gives a token, in place of a shared file outside its roots, one beside it that is only for
// those folders. A new file in the project would hide the shared one from the owner's servers.
func withinReach(call *tool.Call, shared string, folders ...string) string {
	if reaches(call, shared) {
		return shared
	}
	key := sha256.Sum256([]byte(cmp.Or(strings.Join(slices.Sorted(slices.Values(folders)), "\x00"), call.Caller.Token)))
	return filepath.Join(filepath.Dir(shared), "by-root", fmt.Sprintf("%x-%s", key[:8], filepath.Base(shared)))
}

func globalPath(env paths.Env, options tool.Options) (string, error) {
	if options.GlobalDB != "" {
		return filepath.Join(env.Abs(options.GlobalDB), "global.db"), nil
	}
	data, err := env.Data()
	return filepath.Join(data, "persistence", "global.db"), err
}

// projectPlace looks for a relative --project-db as for the usual name, since
// the Python server resolved it from whichever folder it was installed in.
func projectPlace(env paths.Env, project string, options tool.Options) place {
	name := options.ProjectDB
	if paths.IsAnchored(name) {
		return place{path: env.Abs(name)}
	}
	if name == "" {
		name = projectFile
	}
	if found := existing(env, project, name); len(found) > 0 {
		return place{path: found[0]}
	}
	return place{path: filepath.Join(project, name), ignore: options.ProjectDB == ""}
}

// existing lists the files of that name in the folders that earlier releases used, first choice first.
func existing(env paths.Env, project, name string) []string {
	found := []string{filepath.Join(project, ".opencode", name), filepath.Join(project, name)}
	if data, err := env.Data(); err == nil {
		found = append(found, filepath.Join(data, name))
	}
	return slices.DeleteFunc(found, func(path string) bool { return !paths.Exists(path) })
}

func (p place) open(ctx context.Context, call *tool.Call) (*database.DB, error) {
	files, err := tool.Shared(call, "persistence", func() (*database.Set, error) { return &database.Set{}, nil })
	if err != nil {
		return nil, err
	}
	if ignore := filepath.Join(filepath.Dir(p.path), ".gitignore"); p.ignore && !paths.Exists(ignore) {
		// Where the folder cannot be made, opening says why.
		if os.MkdirAll(filepath.Dir(ignore), 0o755) == nil {
			if err := atomicfile.Create(ignore, []byte("*\n"), 0o644); err != nil && !errors.Is(err, fs.ErrExist) {
				return nil, err
			}
		}
	}
	return files.Open(ctx, p.path, format())
}

// read creates nothing: where there is no file yet, work is not run. It works on a file that may not be written too.
func read(ctx context.Context, call *tool.Call, scope string, work func(*sqlite.Conn) error) error {
	p, err := locate(call, scope)
	if err != nil || !paths.Exists(p.path) {
		return err
	}
	db, err := p.open(ctx, call)
	if err == nil {
		err = db.Read(ctx, work)
	} else if errors.Is(err, database.ErrUnavailable) {
		_, err = database.InspectCopy(p.path, func(conn *sqlite.Conn) (any, error) { return nil, upgradeThen(conn, work) })
	}
	return displayed(call, err)
}

// upgradeThen runs work on a copy that is thrown away afterwards.
func upgradeThen(conn *sqlite.Conn, work func(*sqlite.Conn) error) error {
	version, err := database.CheckVersion(conn, format().Version)
	if err == nil && version < format().Version {
		err = upgrade(conn, version)
	}
	if err != nil {
		return err
	}
	return work(conn)
}

func write(ctx context.Context, call *tool.Call, scope string, work func(*sqlite.Conn) error) error {
	p, err := locate(call, scope)
	if err != nil {
		return err
	}
	db, err := p.open(ctx, call)
	if err == nil {
		err = db.WriteRepairing(ctx, mirror().Rebuild, work)
	}
	return displayed(call, err)
}

// displayed names a file as the caller may see it.
func displayed(call *tool.Call, err error) error {
	if failure, ok := errors.AsType[*database.Error](err); ok {
		failure.Path = call.Display(failure.Path)
	}
	return err
}
