package planning

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// Plan is what a command would change. It is also the view of the files that
// it would leave, so one step of planning can read what an earlier one wrote.
type Plan struct {
	Scope    Scope
	Steps    []Step
	Findings []finding.Finding
	// Backup is the id under which Run saved the old files; "" until it has changed any.
	Backup string

	source  opencode.Files
	files   map[string]*Change
	written []*Change
	emptied []string // folders to remove if nothing is left in them
	binary  *binaryCopy
	counts  map[Step]int
}

// Step is one line of what a plan does, for people.
type Step struct {
	Verb string `json:"verb"`
	What string `json:"what"`
}

// Change is one file's old and new bytes; nil stands for no file.
type Change struct {
	Path     string
	Old, New []byte
	Mode     fs.FileMode // of a file that is created
	Reason   string
}

// NewPlan starts an empty plan over the disk.
func NewPlan(scope Scope) *Plan { return NewPlanOver(scope, opencode.Disk{}) }

// NewPlanOver starts an empty plan over other files, such as a git revision's.
func NewPlanOver(scope Scope, source opencode.Files) *Plan {
	return &Plan{Scope: scope, source: source, files: map[string]*Change{}, counts: map[Step]int{}}
}

// Read returns what a file would hold, or nil.
func (p *Plan) Read(path string) ([]byte, error) {
	if change := p.files[path]; change != nil {
		return change.New, nil
	}
	data, err := p.source.Read(path)
	if err == nil {
		p.files[path] = &Change{Path: path, Old: data, New: data}
	}
	return data, err
}

// List returns the files that would be below dir.
func (p *Plan) List(dir string) ([]string, error) {
	names, err := p.source.List(dir)
	removed := map[string]bool{}
	for _, change := range p.written {
		if name, below := strings.CutPrefix(change.Path, dir+string(filepath.Separator)); below {
			names = append(names, filepath.ToSlash(name))
			removed[filepath.ToSlash(name)] = change.New == nil
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return removed[name] }), err
}

// Write plans a file's content; nil removes the file.
func (p *Plan) Write(path string, data []byte, reason string) error {
	return p.WriteMode(path, data, 0o644, reason)
}

// WriteMode is Write with the mode that the file gets if it is new.
func (p *Plan) WriteMode(path string, data []byte, mode fs.FileMode, reason string) error {
	if _, err := p.Read(path); err != nil {
		return err
	}
	change := p.files[path]
	if change.Mode == 0 {
		p.written = append(p.written, change)
	}
	change.New, change.Mode, change.Reason = data, mode, reason
	return nil
}

// RemoveIfEmpty plans to remove a folder that the changes leave empty.
func (p *Plan) RemoveIfEmpty(dir string) { p.emptied = append(p.emptied, dir) }

// Did adds a step.
func (p *Plan) Did(verb, format string, args ...any) {
	p.Steps = append(p.Steps, Step{verb, fmt.Sprintf(format, args...)})
}

// Report adds findings, but none twice.
func (p *Plan) Report(findings ...finding.Finding) {
	for _, f := range findings {
		if !slices.Contains(p.Findings, f) {
			p.Findings = append(p.Findings, f)
		}
	}
}

// Changes are the files that would differ, shallowest first: a config matters more than the files below it.
func (p *Plan) Changes() (changes []Change) {
	for _, change := range p.written {
		if !SameFile(change.Old, change.New) {
			changes = append(changes, *change)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return shallowFirst(a.Path, b.Path) })
	return changes
}

func shallowFirst(a, b string) int {
	return strings.Count(a, string(filepath.Separator)) - strings.Count(b, string(filepath.Separator))
}

// SameFile tells an empty file from none.
func SameFile(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// Action is "create", "edit" or "remove".
func (c Change) Action() string {
	switch {
	case c.Old == nil:
		return "create"
	case c.New == nil:
		return "remove"
	}
	return "edit"
}

// Diff is the plan as a unified diff, with secrets masked.
func (p *Plan) Diff() string {
	var diff strings.Builder
	for _, change := range p.Changes() {
		diff.WriteString(change.diff(p.Scope.Env))
	}
	return diff.String()
}

func (c Change) diff(env paths.Env) string {
	from, to := env.Short(c.Path), env.Short(c.Path)
	if !utf8.Valid(c.Old) || !utf8.Valid(c.New) {
		return fmt.Sprintf("Binary file %s differs\n", to)
	}
	if c.Old == nil {
		from = "/dev/null"
	}
	if c.New == nil {
		to = "/dev/null"
	}
	return redact.Config(udiff.Unified(from, to, string(c.Old), string(c.New)))
}

// outdated reports whether any file that planning read has changed since.
func (p *Plan) outdated() bool {
	for _, change := range p.files {
		if !change.stillOld() {
			return true
		}
	}
	return false
}

func (c Change) stillOld() bool {
	now, err := opencode.Disk{}.Read(c.Path)
	return err == nil && SameFile(now, c.Old)
}
