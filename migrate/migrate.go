// Package migrate converts OpenCode configs and agent files between the forms
// of OpenCode 1 and 2, proves that permissions stay the same, and heals settings
// that no host acts on. Comments stay with their keys, and what needs no change
// keeps its bytes. It touches no file, clock or environment.
package migrate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// File is a config or an agent file. Files are given in the order in which OpenCode loads them.
type File struct {
	// Name stands in notes and errors.
	Name string
	Data []byte
	// Agent is "" for a config. For an agent file it is the path below the
	// config folder, with slashes, such as "agents/review.md".
	Agent string
	// ReadOnly files count towards decisions and are never changed.
	ReadOnly bool
}

// Result is what a migration made of the files.
type Result struct {
	// Files are those that were given, in the same order, with their new data.
	Files   []File
	Changed bool
	Notes   []Note
}

// Kind says what a Note is about.
type Kind string

// A Loss is a setting that the target cannot express, and a reason not to use a Result unread.
const (
	Change  Kind = "change"
	Remark  Kind = "remark"
	Warning Kind = "warning"
	Loss    Kind = "loss"
)

// Note is something that was done, or that the file's owner should know.
type Note struct {
	Kind Kind
	// Code names the cause, and is stable. That of a Change is a verb.
	Code string
	// File and Line are a place in the input; Line is 0 for the whole file.
	File string
	Line int
	// Setting is the key concerned, if there is one, such as "compaction.prune".
	Setting string
	Message string
	Fix     string
	// Limit marks a Loss that may let an agent do more, though no decision of the rules shows it.
	Limit bool
}

// Losses are the notes of that kind.
func (r Result) Losses() []Note {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(n Note) bool { return n.Kind != Loss })
}

func (f File) name() string { return cmp.Or(f.Name, f.Agent, "config") }

func (f File) layer() opencode.Layer {
	if f.Agent == "" {
		return opencode.ConfigLayer(f.name(), f.Data)
	}
	folder, name, _ := strings.Cut(f.Agent, "/")
	layer := opencode.AgentLayer(f.name(), name, f.Data)
	layer.Agent.Primary = strings.HasPrefix(folder, "mode")
	return layer
}

func layersOf(files []File) []opencode.Layer {
	layers := make([]opencode.Layer, len(files))
	for i, file := range files {
		layers[i] = file.layer()
	}
	return layers
}

func newResult(files []File) Result { return Result{Files: slices.Clone(files)} }

// editConfigs calls edit for each config that may change, with its place among the files.
func (r *Result) editConfigs(edit func(e *editor, root *jsonc.Node, index int)) error {
	for i, file := range r.Files {
		if file.ReadOnly || file.Agent != "" {
			continue
		}
		doc, err := opencode.ParseConfig(file.name(), file.Data)
		if err != nil {
			return err
		}
		if doc.Root != nil {
			e := newEditor(file, doc.Root)
			edit(e, doc.Root, i)
			doc.Root.Unfold()
			r.record(i, doc.Bytes(), e)
		}
	}
	return nil
}

func (r *Result) record(index int, data []byte, e *editor) {
	r.Changed = r.Changed || !bytes.Equal(data, r.Files[index].Data)
	r.Files[index].Data = data
	r.Notes = append(r.Notes, e.notes...)
}
