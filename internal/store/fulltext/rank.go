package fulltext

import (
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

type hit struct {
	slot  int64
	score float64
}

// Ranking hands out the documents that match, best first.
type Ranking struct {
	conn *sqlite.Conn
	hits []hit // a heap
}

// Rank scores every document that has a term of the query.
func (q Query) Rank(conn *sqlite.Conn, within Within) (*Ranking, error) {
	ranking := &Ranking{conn: conn}
	in, err := scopeOf(conn, within)
	if in == nil {
		return ranking, err
	}
	lists, err := in.postings(conn, q)
	if err != nil {
		return nil, err
	}
	ranking.hits = newScorer(lists, in).all()
	for i := len(ranking.hits)/2 - 1; i >= 0; i-- {
		ranking.sink(i)
	}
	return ranking, nil
}

// Best is the score of the document that Next would give, or 0 when none is left.
func (r *Ranking) Best() float64 {
	if len(r.hits) == 0 {
		return 0
	}
	return r.hits[0].score
}

// Next returns the id of the best document left. Of equals, the one stored first wins.
func (r *Ranking) Next() (int64, error) {
	slot, last := r.hits[0].slot, len(r.hits)-1
	r.hits[0], r.hits = r.hits[last], r.hits[:last]
	r.sink(0)
	return database.Int(r.conn, "SELECT id FROM pantheon_documents WHERE slot = ?", slot)
}

func (r *Ranking) sink(at int) {
	for {
		best := at
		for child := 2*at + 1; child <= 2*at+2 && child < len(r.hits); child++ {
			if a, b := r.hits[child], r.hits[best]; a.score > b.score || a.score == b.score && a.slot < b.slot {
				best = child
			}
		}
		if best == at {
			return
		}
		r.hits[at], r.hits[best], at = r.hits[best], r.hits[at], best
	}
}

// Worst is the lowest score that is left.
func (r *Ranking) Worst() float64 {
	worst := r.Best()
	for _, h := range r.hits {
		worst = min(worst, h.score)
	}
	return worst
}

// Scores gives that of each document, or 0 for one that does not match or was handed out.
func (r *Ranking) Scores(ids []int64) ([]float64, error) {
	scores, places := make([]float64, len(ids)), make(map[int64]int, len(ids))
	for i := 0; i < len(ids) && len(r.hits) > 0; i++ {
		slot, err := database.Int(r.conn, "SELECT slot FROM pantheon_documents WHERE id = ?", ids[i])
		if err != nil {
			return nil, err
		}
		places[slot] = i
	}
	for _, h := range r.hits {
		if i, wanted := places[h.slot]; wanted {
			scores[i] = h.score
		}
	}
	return scores, nil
}
