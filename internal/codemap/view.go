package codemap

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"slices"
	"strings"
	"unicode"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/text/words"
)

// view reads the index within one transaction. It keeps its first failure in
// err and goes on with empty answers, so that the graph need not handle any.
type view struct {
	conn   *sqlite.Conn
	paths  []string // of the files that have an outline, sorted
	pathOf map[int64]string
	found  map[string][]string
	gaps   gaps
	err    error
}

func newView(conn *sqlite.Conn) (*view, error) {
	v := &view{conn: conn, pathOf: map[int64]string{}, found: map[string][]string{}}
	return v, database.Each(conn, "SELECT id, path FROM files WHERE state <= ? AND hash != zeroblob(32) ORDER BY path", func(row *sqlite.Stmt) error {
		v.paths = append(v.paths, row.ColumnText(1))
		v.pathOf[row.ColumnInt64(0)] = v.paths[len(v.paths)-1]
		return nil
	}, faulty)
}

func (v *view) Paths() []string { return v.paths }

func (v *view) Outline(path string) *outline.File {
	file := &outline.File{}
	damaged := true
	err := database.Each(v.conn, "SELECT outline FROM outlines WHERE file = (SELECT id FROM files WHERE path = ?)", func(row *sqlite.Stmt) error {
		encoded := make([]byte, row.ColumnLen(0))
		row.ColumnBytes(0, encoded)
		damaged = gob.NewDecoder(bytes.NewReader(encoded)).Decode(file) != nil
		return nil
	}, path)
	if damaged {
		v.err = cmp.Or(v.err, err, error(&database.Error{Kind: database.ErrCorrupt}))
		return &outline.File{Defs: []outline.Def{{Kind: outline.Module}}}
	}
	return file
}

func (v *view) Defining(name string) []string {
	return v.withTerm(wholeName, words.Squash(name), false)
}

func (v *view) Mentioning(name string) []string {
	return v.withTerm(mention, words.Squash(name), false)
}

// withTerm returns the files that have a term, or one that starts with it.
func (v *view) withTerm(role byte, term string, prefix bool) []string {
	match := `"` + string(role) + term + `"` // a term has only letters and digits
	if prefix {
		match += "*"
	}
	if _, known := v.found[match]; !known {
		v.found[match] = v.files("SELECT rowid FROM terms WHERE terms MATCH ?", match)
	}
	return v.found[match]
}

// mayHold returns the files whose outlines may hold some lower-case text, in
// any case. It decodes none of them, since gob stores strings as they are.
func (v *view) mayHold(text string) (paths []string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.SimpleFold(r) != r }) {
		return v.paths
	}
	var encoded []byte
	v.err = cmp.Or(v.err, database.Each(v.conn, "SELECT file, outline FROM outlines", func(row *sqlite.Stmt) error {
		encoded = slices.Grow(encoded[:0], row.ColumnLen(1))[:row.ColumnLen(1)]
		row.ColumnBytes(1, encoded)
		for i, c := range encoded {
			if 'A' <= c && c <= 'Z' {
				encoded[i] += 'a' - 'A'
			}
		}
		if bytes.Contains(encoded, []byte(text)) {
			paths = append(paths, v.pathOf[row.ColumnInt64(0)])
		}
		return nil
	}))
	slices.Sort(paths)
	return paths
}

func (v *view) withID(id entityID) []string {
	return v.files("SELECT file FROM entity_ids WHERE instr(ids, ?)", id[:])
}

func (v *view) files(query string, argument any) []string {
	paths, err := database.Rows(v.conn, query, func(row *sqlite.Stmt) string { return v.pathOf[row.ColumnInt64(0)] }, argument)
	if v.err = cmp.Or(v.err, err); slices.Contains(paths, "") {
		v.err = cmp.Or(v.err, error(&database.Error{Kind: database.ErrCorrupt}))
		return nil
	}
	slices.Sort(paths)
	return paths
}
