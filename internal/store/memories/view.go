package memories

import (
	"encoding/json"
	"errors"
	"slices"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/git"
)

// reach is who uses a Store, and from where. The zero value sees everything, and is in no project.
type reach struct {
	mode     string // as in tool.Options.Memory
	here     git.Checkout
	across   bool           // asked for all projects
	confined []git.Checkout // unless nil, the only projects that exist for the caller
}

// Shared returns the store that all calls of a process use, and that ends with it, as this call may see it.
func Shared(call *tool.Call) (*Store, error) {
	path, err := Path(call.Env)
	if err != nil {
		return nil, err
	}
	store, err := tool.Shared(call, "memory:"+path, func() (*Store, error) { return New(call.Env) })
	if err != nil {
		return nil, err
	}
	return store.For(call)
}

// For returns the store as a call may see it.
func (s *Store) For(call *tool.Call) (*Store, error) {
	r := reach{mode: call.Options.Memory}
	files := call.Files
	if asked, ok := files.(tool.Asking); ok && r.mode != tool.ProjectMemory {
		files = asked.Quietly() // the project is only a label then
	}
	if folder, err := files.Project(); err == nil {
		r.here = s.checkouts.of(call.Env, folder)
	} else if r.mode == tool.ProjectMemory && !errors.Is(err, tool.ErrNoProject) {
		return nil, err
	}
	if roots := call.Caller.MemoryRoots; roots != nil {
		r.confined = []git.Checkout{r.here} // the call's project is inside one of them
		for _, root := range roots {
			r.confined = append(r.confined, s.checkouts.of(call.Env, root))
		}
	}
	return &Store{s.shared, r}, nil
}

// Across returns the store with every project in sight, and stores for all of them.
func (s *Store) Across() *Store {
	wide := *s
	wide.reach.across = true
	return &wide
}

// SeesAll reports whether other projects' own memories are in sight.
func (s *Store) SeesAll() bool { return s.reach.seesAll() }

func (r reach) seesAll() bool { return r.mode != tool.ProjectMemory || r.across }

// keepsToProject reports whether what is stored belongs to the project alone.
func (r reach) keepsToProject() bool {
	return r.confined != nil || r.mode == tool.ProjectMemory && !r.across
}

// view is a reach in the names that one transaction knows.
type view struct {
	reach
	project string
	only    *string // for a confined caller, its projects as a JSON array
}

// visible is the one answer to which rows a caller sees; it takes view.with as arguments.
// A project's own entry hides the shared one that has the same key.
const visible = `(?3 IS NULL OR project IN (SELECT value FROM json_each(?3))) AND (?1 OR scope IN ('', ?2) AND (scope = ?2 OR key IS NULL
  OR NOT EXISTS (SELECT 1 FROM memories AS own WHERE own.namespace = memories.namespace AND own.key = memories.key AND own.scope = ?2)))`

const selectVisible = selectEntries + " WHERE " + visible

// with gives the arguments of visible, and then those from ?4 on.
func (v view) with(more ...any) []any {
	return append([]any{v.seesAll(), v.project, database.Nullable(v.only)}, more...)
}

// shown is an entry for a result. A server that was told nothing of projects names only the others.
func (v view) shown(e Entry) Entry {
	if v.mode == "" && e.Project == v.project {
		e.Project, e.Scope = "", ""
	}
	return e
}

// viewed gives work the store's view.
func (s *Store) viewed(work func(*sqlite.Conn, view) error) func(*sqlite.Conn) error {
	return func(conn *sqlite.Conn) (err error) {
		v := view{reach: s.reach}
		if v.project, err = projectOf(conn, v.here); err != nil {
			return err
		}
		if v.confined != nil {
			names := make([]string, len(v.confined))
			for i, checkout := range v.confined {
				if names[i], err = projectOf(conn, checkout); err != nil {
					return err
				}
			}
			list, _ := json.Marshal(slices.DeleteFunc(names, func(name string) bool { return name == "" })) // strings always encode
			v.only = new(string(list))
		}
		return work(conn, v)
	}
}
