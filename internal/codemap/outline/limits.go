package outline

import (
	"strings"
	"unicode/utf8"
)

const (
	maxName      = 200
	maxSignature = 300
	maxDoc       = 1000
	maxNesting   = 100
	// Many names can share one long comment or import path, and each stores its own copy.
	maxOutlineBytes = 8 << 20
	// Real code is stepped over a few times at most.
	effortPerByte = 16
)

// exhausted is what a reader panics with to leave a text that would take more than linear time.
type exhausted struct{}

func (r *reader) spend(effort int) {
	if r.effort -= effort; r.effort < 0 {
		panic(exhausted{})
	}
}

// keepWithinLimits is given what Parse recovered. Past a limit, only the file itself stays.
func (f *File) keepWithinLimits(recovered any) {
	if recovered != nil && recovered != (exhausted{}) {
		panic(recovered)
	}
	if recovered != nil || f.size() > maxOutlineBytes {
		*f = File{Defs: f.Defs[:min(1, len(f.Defs))], Broken: true}
	}
}

func (f *File) size() (bytes int) {
	for _, def := range f.Defs {
		bytes += len(def.Name) + len(def.Signature) + len(def.Doc) + len(def.Yields)
		for _, parameter := range def.Takes {
			bytes += len(parameter)
		}
		for _, field := range def.Fields {
			bytes += len(field.Name) + len(field.Type)
		}
	}
	for _, imported := range f.Imports {
		bytes += len(imported.Module) + len(imported.Name) + len(imported.Local)
	}
	for _, ref := range f.Refs {
		bytes += len(ref.Path) + len(ref.Subject)
	}
	return bytes
}

// clip returns valid UTF-8 of about limit bytes at most.
func clip(text string, limit int) string {
	if len(text) > limit {
		for limit > 0 && !utf8.RuneStart(text[limit]) {
			limit--
		}
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
