package fulltext

import (
	"maps"
	"math"
	"slices"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

const (
	// prefixWeight is the worth of "authentication" to a query for "auth".
	prefixWeight = 0.3
	// A term found in this many passages needs no help from longer words.
	plenty = 200
)

// postings are the passages that hold one term.
type postings struct {
	rows []int64 // ascending
	// The term's own weight, times its rarity among documents and among passages.
	inDocument, inPassage float64
}

// Within says what a search reads. The zero value is all documents that have no owner.
type Within struct {
	Space     string // "" means all of them
	Owner     string // whose documents count too
	AllOwners bool
}

// Holds reports whether a document of that space and owner is within.
func (w Within) Holds(space, owner string) bool {
	return (w.Space == "" || w.Space == space) && (w.AllOwners || owner == "" || owner == w.Owner)
}

// scope is the part of the index that a search reads.
type scope struct {
	spaces            []int64 // ascending
	documents, length float64
}

const spaceShift = placeBits + slotShift

func scopeOf(conn *sqlite.Conn, w Within) (*scope, error) {
	var s scope
	err := database.Each(conn, "SELECT id, documents, length FROM pantheon_spaces WHERE ?1 IN ('', name) AND (?2 OR owner IN ('', ?3)) ORDER BY id", func(row *sqlite.Stmt) error {
		s = scope{append(s.spaces, row.ColumnInt64(0)), s.documents + row.ColumnFloat(1), s.length + row.ColumnFloat(2)}
		return nil
	}, w.Space, w.AllOwners, w.Owner)
	if err != nil || s.spaces == nil {
		return nil, err
	}
	return &s, nil
}

func (s *scope) postings(conn *sqlite.Conn, q Query) ([]postings, error) {
	var lists []postings
	for _, term := range q.terms {
		// A term holds no quotation mark.
		exact, err := s.rows(conn, `"`+term.text+`"`)
		if err != nil {
			return nil, err
		}
		lists = append(lists, s.weigh(exact, term.weight))
		if !term.prefix || len(exact) >= plenty {
			continue
		}
		longer, err := s.rows(conn, `"`+term.text+`"*`)
		if err != nil {
			return nil, err
		}
		list := s.weigh(longer, prefixWeight*term.weight)
		list.rows = withoutDocumentsOf(longer, exact)
		lists = append(lists, list)
	}
	return slices.DeleteFunc(lists, func(list postings) bool { return len(list.rows) == 0 }), nil
}

func (s *scope) rows(conn *sqlite.Conn, match string) (rows []int64, err error) {
	left := s.spaces
	err = database.Each(conn, "SELECT rowid FROM pantheon_terms WHERE pantheon_terms MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid", func(found *sqlite.Stmt) error {
		row := found.ColumnInt64(0)
		for left[0] < row>>spaceShift {
			left = left[1:]
		}
		if left[0] == row>>spaceShift {
			rows = append(rows, row)
		}
		return nil
	}, match, left[0]<<spaceShift, left[len(left)-1]<<spaceShift|(1<<spaceShift-1))
	return rows, err
}

func (s *scope) weigh(rows []int64, weight float64) postings {
	documents := 0.0
	for i, row := range rows {
		if i == 0 || row>>slotShift != rows[i-1]>>slotShift {
			documents++
		}
	}
	passages := max(s.documents, s.length/usualPassageTerms)
	return postings{rows, weight * rarity(documents, s.documents), weight * rarity(float64(len(rows)), passages)}
}

// rarity is BM25's inverse document frequency, kept above zero.
func rarity(found, all float64) float64 {
	return max(math.Log(1+(max(all-found, 0)+0.5)/(found+0.5)), 0.01)
}

func withoutDocumentsOf(rows, others []int64) []int64 {
	return slices.DeleteFunc(rows, func(row int64) bool {
		next, _ := slices.BinarySearch(others, row>>slotShift<<slotShift)
		return next < len(others) && others[next]>>slotShift == row>>slotShift
	})
}

// Count is how many documents of a space match.
type Count struct {
	Space     string
	Documents int
}

// Spaces returns the spaces in which the query matches something, those with most matches first.
func (q Query) Spaces(conn *sqlite.Conn, within Within, limit int) ([]Count, error) {
	within.Space = ""
	ranking, err := q.Rank(conn, within)
	if err != nil {
		return nil, err
	}
	bySpace := map[int64]int{}
	for _, h := range ranking.hits {
		bySpace[h.slot>>placeBits]++
	}
	var counts []Count
	for _, id := range slices.Sorted(maps.Keys(bySpace)) {
		name, err := database.First(conn, "SELECT name FROM pantheon_spaces WHERE id = ?", database.FirstText, id)
		if name == nil {
			return nil, err
		}
		at := slices.IndexFunc(counts, func(c Count) bool { return c.Space == *name })
		if at < 0 {
			at, counts = len(counts), append(counts, Count{Space: *name})
		}
		counts[at].Documents += bySpace[id]
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return b.Documents - a.Documents })
	return counts[:min(len(counts), limit)], nil
}
