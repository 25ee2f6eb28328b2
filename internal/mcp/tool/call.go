package tool

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Options are the flags of `pantheon serve`, as they were typed.
type Options struct {
	ProjectDB  string `json:"project_db,omitempty"`
	GlobalDB   string `json:"global_db,omitempty"`
	ScriptsDir string `json:"scripts_dir,omitempty"`
	Toolset    string `json:"toolset,omitempty"`

	RequireSandbox bool `json:"require_sandbox,omitempty"`
	// Memory is ProjectMemory or SharedMemory on an entry that install wrote, and "" on a bare server.
	Memory string `json:"memory,omitempty"`
}

// Whose memories are: each project's own, or everyone's.
const (
	ProjectMemory = "project"
	SharedMemory  = "shared"
)

// ErrNoProject is in the error of Files.Project when the client named no
// project at all, as opposed to one that it may not use.
var ErrNoProject = errors.New("no project is known")

// Files is a call's view of the file system. The HTTP service confines it to
// approved roots, and its errors then say how to approve one.
type Files interface {
	// Project is the folder that the client works in. The service may have to
	// ask the client, or may know none, so call it only when it is needed.
	Project() (string, error)
	// Resolve makes a path that the client gave absolute, or refuses it. It need not exist.
	Resolve(path string) (string, error)
	// Display spells an absolute path for a result, in a form that Resolve accepts.
	Display(path string) string
	// ExportDir is where exports are written. It need not exist.
	ExportDir() (string, error)
}

// Asking is a Files that records a refusal.
type Asking interface {
	// Quietly does not, for a caller that can do without what it asks for.
	Quietly() Files
}

// Call is what a handler is given beside its arguments.
type Call struct {
	Files
	Env       paths.Env // for variables and the user's folders; the project comes from Files
	Options   Options
	Caller    Caller
	SessionID string // the host's, from _meta or else the session_id argument; unchecked, may be ""
	// OtherSession is the conversation of Codex or Claude Code, spelt like one of OpenCode's, or "".
	OtherSession string
	Store        *Store
	// OnProgress is nil unless the client asked for progress.
	OnProgress func(done, total float64, message string)
}

// LocalCall is a call by the owner of this process, as on stdio and the command line.
func LocalCall(env paths.Env, options Options, store *Store) *Call {
	return &Call{Files: localFiles{env}, Env: env, Options: options, Caller: Owner(), Store: store}
}

// Session is the conversation on any host. Only SessionID may be shown to OpenCode's gateway.
func (c *Call) Session() string { return cmp.Or(c.SessionID, c.OtherSession) }

// Progress tells the client how far the work is. done must rise; total is 0 when unknown.
func (c *Call) Progress(done, total float64, message string) {
	if c.OnProgress != nil {
		c.OnProgress(done, total, message)
	}
}

type localFiles struct{ env paths.Env }

func (f localFiles) Project() (string, error)            { return f.env.Project(), nil }
func (f localFiles) Resolve(path string) (string, error) { return f.env.Abs(path), nil }
func (f localFiles) Display(path string) string          { return path }

func (f localFiles) ExportDir() (string, error) {
	data, err := f.env.Data()
	return filepath.Join(data, "exports"), err
}
