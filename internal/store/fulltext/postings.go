package fulltext

import (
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

// scope is the part of the index that a search reads.
type scope struct {
	firstRow, lastRow int64
	documents, length float64
}

func scopeOf(conn *sqlite.Conn, name string) (*scope, error) {
	if name == "" {
		return database.First(conn, "SELECT total(documents), total(length) FROM pantheon_spaces", func(row *sqlite.Stmt) scope {
			return scope{0, math.MaxInt64, row.ColumnFloat(0), row.ColumnFloat(1)}
		})
	}
	s, err := findSpace(conn, name)
	if s == nil {
		return nil, err
	}
	const shift = placeBits + slotShift
	return &scope{s.id << shift, s.id<<shift | (1<<shift - 1), float64(s.documents), float64(s.length)}, nil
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

func (s *scope) rows(conn *sqlite.Conn, match string) ([]int64, error) {
	return database.Rows(conn, "SELECT rowid FROM pantheon_terms WHERE pantheon_terms MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid",
		func(row *sqlite.Stmt) int64 { return row.ColumnInt64(0) }, match, s.firstRow, s.lastRow)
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
func (q Query) Spaces(conn *sqlite.Conn, limit int) ([]Count, error) {
	ranking, err := q.Rank(conn, "")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(ranking.hits, func(a, b hit) int { return int(a.slot - b.slot) })
	var counts []Count
	for i, h := range ranking.hits {
		if id := h.slot >> placeBits; i == 0 || id != ranking.hits[i-1].slot>>placeBits {
			name, err := database.First(conn, "SELECT name FROM pantheon_spaces WHERE id = ?", database.FirstText, id)
			if name == nil {
				return nil, err
			}
			counts = append(counts, Count{Space: *name})
		}
		counts[len(counts)-1].Documents++
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return b.Documents - a.Documents })
	return counts[:min(len(counts), limit)], nil
}
