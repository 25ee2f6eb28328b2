package fulltext

import (
	"errors"
	"math"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// A row of the FTS5 table is one passage, and its rowid says all that ranking
// needs, so that a posting costs no look-up. From the highest bit:
//
//	space (20) | place in the space (26) | length class (7) | passage (10)
//
// The first two together are the document's slot.
const (
	passageBits = 10
	classBits   = 7
	placeBits   = 26
	spaceBits   = 20
	slotShift   = classBits + passageBits
)

const (
	// A passage ends at a line's end once it has this many terms, and anywhere at twice as many.
	passageTerms      = 24
	usualPassageTerms = 1.3 * passageTerms
	// Documents stored further apart than this are no neighbours.
	neighbourGap = 10 * time.Minute
)

const schema = `
DROP TABLE IF EXISTS pantheon_terms;
DROP TABLE IF EXISTS pantheon_documents;
DROP TABLE IF EXISTS pantheon_spaces;
CREATE VIRTUAL TABLE pantheon_terms USING fts5(terms, content='', contentless_delete=1, detail=none,
  tokenize="ascii tokenchars '` + termSigns + `'");
-- A search visits every segment, so they are merged early.
INSERT INTO pantheon_terms (pantheon_terms, rank) VALUES ('crisismerge', 4);
CREATE TABLE pantheon_documents (id INTEGER PRIMARY KEY, slot INTEGER NOT NULL UNIQUE, length INTEGER NOT NULL, passages INTEGER NOT NULL);
CREATE TABLE pantheon_spaces (id INTEGER PRIMARY KEY, name TEXT NOT NULL, owner TEXT NOT NULL, documents INTEGER NOT NULL,
  length INTEGER NOT NULL, last_place INTEGER NOT NULL, last_stored INTEGER NOT NULL, UNIQUE (name, owner));`

// Reset makes an empty index, in place of any that the file has.
func Reset(conn *sqlite.Conn) error { return database.Script(conn, schema) }

// Compact merges the index into one segment, which is quickest to search.
func Compact(conn *sqlite.Conn) error {
	return database.Exec(conn, "INSERT INTO pantheon_terms (pantheon_terms) VALUES ('optimize')")
}

// Document is what is indexed under one id.
type Document struct {
	ID     int64
	Space  string // searches and their statistics can be held to one
	Owner  string // "" for everyone; each owner has spaces of its own
	Labels string // words that find the document without adding to its length
	Text   string
	Stored time.Time
}

type space struct {
	id, documents, length, lastPlace, lastStored int64
}

// Add indexes documents of one space and owner that are not indexed yet, in the order in which they were stored.
func Add(conn *sqlite.Conn, documents []Document) error {
	if len(documents) == 0 {
		return nil
	}
	s, err := spaceFor(conn, documents[0].Space, documents[0].Owner)
	for i := 0; i < len(documents) && err == nil; i++ {
		err = s.add(conn, documents[i])
	}
	if err != nil {
		return err
	}
	return database.Exec(conn, "UPDATE pantheon_spaces SET documents = ?, length = ?, last_place = ?, last_stored = ? WHERE id = ?",
		s.documents, s.length, s.lastPlace, s.lastStored, s.id)
}

func spaceFor(conn *sqlite.Conn, name, owner string) (*space, error) {
	s, err := database.First(conn, "SELECT id, documents, length, last_place, last_stored FROM pantheon_spaces WHERE name = ? AND owner = ?",
		func(row *sqlite.Stmt) space {
			return space{row.ColumnInt64(0), row.ColumnInt64(1), row.ColumnInt64(2), row.ColumnInt64(3), row.ColumnInt64(4)}
		}, name, owner)
	if s != nil || err != nil {
		return s, err
	}
	err = database.Exec(conn, "INSERT INTO pantheon_spaces VALUES (NULL, ?, ?, 0, 0, 0, 0)", name, owner)
	return &space{id: conn.LastInsertRowID()}, err
}

func (s *space) add(conn *sqlite.Conn, document Document) error {
	s.lastPlace++
	if document.Stored.Sub(time.Unix(s.lastStored, 0)).Abs() > neighbourGap {
		s.lastPlace += reach
	}
	if s.id >= 1<<spaceBits || s.lastPlace >= 1<<placeBits-reach {
		return errors.New("the search index is full; `pantheon memory repair` compacts it")
	}
	passages, length := cut(document)
	s.documents, s.length, s.lastStored = s.documents+1, s.length+length, document.Stored.Unix()
	slot := s.id<<placeBits | s.lastPlace
	for i, terms := range passages {
		if err := database.Exec(conn, "INSERT INTO pantheon_terms (rowid, terms) VALUES (?, ?)", firstRow(slot, length)+int64(i), terms); err != nil {
			return err
		}
	}
	return database.Exec(conn, "INSERT INTO pantheon_documents VALUES (?, ?, ?, ?)", document.ID, slot, length, len(passages))
}

// cut returns the terms of each passage, and the number of words in the text.
func cut(document Document) (passages []string, length int64) {
	var passage strings.Builder
	write := func(t token) {
		passage.WriteString(t.term)
		passage.WriteByte(' ')
	}
	tokenize(document.Labels, write)
	text, words, done := document.Text, 0, 0
	tokenize(text, func(t token) {
		if t.role == whole {
			newLine := t.Start > done && strings.Contains(text[done:t.Start], "\n")
			if (words >= 2*passageTerms || words >= passageTerms && newLine) && len(passages) < 1<<passageBits-1 {
				passages, words = append(passages, passage.String()), 0
				passage.Reset()
			}
			words, length, done = words+1, length+1, t.End
		}
		write(t)
	})
	return append(passages, passage.String()), length
}

// classesPerDoubling sets how finely a rowid tells a document's length.
const classesPerDoubling = 6

func firstRow(slot, length int64) int64 {
	class := min(int64(math.Round(classesPerDoubling*math.Log2(float64(length+1)))), 1<<classBits-1)
	return slot<<slotShift | class<<passageBits
}

func lengthOfClass(class int) float64 { return math.Exp2(float64(class)/classesPerDoubling) - 1 }

// Remove takes a document out of the index, if it is there.
func Remove(conn *sqlite.Conn, id int64) error {
	type indexed struct{ slot, length, passages int64 }
	found, err := database.First(conn, "SELECT slot, length, passages FROM pantheon_documents WHERE id = ?", func(row *sqlite.Stmt) indexed {
		return indexed{row.ColumnInt64(0), row.ColumnInt64(1), row.ColumnInt64(2)}
	}, id)
	if found == nil {
		return err
	}
	for i := range found.passages {
		if err := database.Exec(conn, "DELETE FROM pantheon_terms WHERE rowid = ?", firstRow(found.slot, found.length)+i); err != nil {
			return err
		}
	}
	spaceID := found.slot >> placeBits
	return errors.Join(
		database.Exec(conn, "DELETE FROM pantheon_documents WHERE id = ?", id),
		database.Exec(conn, "UPDATE pantheon_spaces SET documents = documents - 1, length = length - ? WHERE id = ?", found.length, spaceID),
		database.Exec(conn, "DELETE FROM pantheon_spaces WHERE id = ? AND documents = 0", spaceID))
}

// Sound reports whether the index is whole and holds every id that the given query selects.
// It needs a connection that may write.
func Sound(conn *sqlite.Conn, selectIDs string) (bool, error) {
	var missing int64
	err := database.Exec(conn, "INSERT INTO pantheon_terms (pantheon_terms) VALUES ('integrity-check')")
	if err == nil {
		missing, err = database.Int(conn, `SELECT (SELECT count(*) FROM (`+selectIDs+` EXCEPT SELECT id FROM pantheon_documents))
			+ abs((SELECT count(*) FROM pantheon_terms) - (SELECT total(passages) FROM pantheon_documents))`)
	}
	if database.IsIndexDamage(err) {
		return false, nil
	}
	return missing == 0, err
}
