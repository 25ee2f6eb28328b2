package codemap

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strconv"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// Entity is a definition, a file or a Go package. One whose FilePath is
// "external:NAME" stands for something that the project does not define.
type Entity struct {
	ID        string `json:"id"`
	FilePath  string `json:"file_path"` // from the project's folder, with slashes
	Name      string `json:"name"`
	Type      string `json:"type"`
	Language  string `json:"language"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Signature string `json:"signature"`
	Docstring string `json:"docstring"`
}

type entityID [8]byte

func (id entityID) String() string { return hex.EncodeToString(id[:]) }

func parseID(text string) (entityID, bool) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(entityID{}) {
		return entityID{}, false
	}
	return entityID(raw), true
}

func newID(file, name, kind string) entityID {
	sum := sha256.Sum256([]byte(file + ":" + name + ":" + kind))
	return entityID(sum[:len(entityID{})])
}

// definitionIDs numbers overloads from the second on. No id depends on a line, so edits keep them.
func definitionIDs(file string, defs []outline.Def) []entityID {
	ids := make([]entityID, len(defs))
	seen := make(map[entityID]int, len(defs))
	for i, def := range defs {
		first := newID(file, def.Name, string(def.Kind))
		if seen[first]++; seen[first] > 1 {
			ids[i] = newID(file, def.Name, string(def.Kind)+":"+strconv.Itoa(seen[first]))
		} else {
			ids[i] = first
		}
	}
	return ids
}

// definitionEntity redacts, because a constant's signature holds its value.
func definitionEntity(file string, def outline.Def, id entityID) Entity {
	language, _ := outline.LanguageOf(file)
	return Entity{
		ID: id.String(), FilePath: file, Name: def.Name, Type: string(def.Kind), Language: string(language),
		StartLine: def.Start, EndLine: def.End, Signature: redact.Clean(def.Signature), Docstring: redact.Clean(def.Doc),
	}
}

// entityWithoutDefinition describes a Go package or a stand-in.
func entityWithoutDefinition(n link.Node) Entity {
	e := Entity{FilePath: "external:" + n.Name, Name: n.Name, Type: string(outline.Module)}
	switch n.Def {
	case link.OutsideType:
		e.Type = string(outline.Class)
	case link.GoPackage:
		e = Entity{
			FilePath: path.Dir(n.File.Path), Name: n.File.Package, Type: string(outline.Package), Language: string(outline.Go),
			Signature: "package " + n.File.Package, Docstring: redact.Clean(n.File.Defs[0].Doc),
		}
	}
	e.ID = newID(e.FilePath, e.Name, e.Type).String()
	return e
}
