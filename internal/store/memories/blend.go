package memories

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
)

const (
	// meaningWeight is what a cosine of 1 adds to the score of the words.
	meaningWeight = 20
	// An entry that has no word of the query needs a cosine above a floor. The model finds
	// made-up words much alike, so the floor rises with the share of words that it does not know.
	plainFloor, strangeFloor = 0.2, 0.5

	// A round scores so many of the best by words, and of the nearest by sketch.
	roundByWords, roundBySketch = 200, 400
	// The next round comes when fewer than this are left.
	roundReserve = 50
)

// sense is what the model makes of a query.
type sense struct {
	vector []float32 // nil when only words count
	floor  float64
	isName bool  // one word, whose matches keep their order and come first
	err    error // of the model
	store  *shared
}

func (s *Store) senseOf(ctx context.Context, text string) sense {
	model, err := s.model.Get()
	if err != nil {
		return sense{err: err}
	}
	s.embedSoon(ctx)
	if !embedding.Readable(text) {
		return sense{}
	}
	vector, err := model.Embed(text)
	return sense{vector, strangeFloor - model.Familiarity(text)*(strangeFloor-plainFloor), len(strings.Fields(text)) == 1, err, s.shared}
}

// ranking hands out entries, best first, as fulltext.Ranking does.
type ranking interface {
	Best() float64
	Next() (id int64, err error)
}

// blend ranks by words and meaning together.
type blend struct {
	sense
	conn    *sqlite.Conn
	words   *fulltext.Ranking
	near    []int64 // the serials that are not read yet
	weight  float64
	deleted int // sketches whose vectors are gone
	buffer  embedding.Packed

	ready    []scored // best first
	seen     map[int64]bool
	passages map[int64]int // where an entry without the words says the same
}

type scored struct {
	id    int64
	score float64
}

// blended adds meaning to a ranking, if there is any to add.
func (s sense) blended(conn *sqlite.Conn, words *fulltext.Ranking, within fulltext.Within) (ranking, map[int64]int, error) {
	if s.vector == nil {
		return words, nil, nil
	}
	if kept, err := keepsVectors(conn); !kept {
		return words, nil, err
	}
	rows, wanted, err := s.store.sketches.current(conn, s.store.Path, within)
	if err != nil {
		return nil, nil, err
	}
	b := &blend{
		sense: s, conn: conn, words: words, near: nearestFirst(rows, wanted, embedding.NewProbe(s.vector)),
		weight: meaningWeight, seen: map[int64]bool{}, passages: map[int64]int{},
	}
	if s.isName && words.Best() > 0 {
		b.weight = min(b.weight, words.Worst())
	}
	return b, b.passages, b.fill()
}

func (b *blend) Best() float64 {
	if len(b.ready) == 0 {
		return 0
	}
	return b.ready[0].score
}

func (b *blend) Next() (int64, error) {
	id := b.ready[0].id
	b.ready = b.ready[1:]
	return id, b.fill()
}

func (b *blend) fill() error {
	for len(b.ready) < roundReserve && (b.words.Best() > 0 || len(b.near) > 0) {
		if err := b.takeByWords(); err != nil {
			return err
		}
		if err := b.takeBySketch(); err != nil {
			return err
		}
		slices.SortFunc(b.ready, func(x, y scored) int { return cmp.Or(cmp.Compare(y.score, x.score), cmp.Compare(x.id, y.id)) })
	}
	return nil
}

func (b *blend) add(id int64, words, cosine float64) {
	if b.isName && words > 0 {
		cosine = 0
	}
	b.seen[id], b.ready = true, append(b.ready, scored{id, words + b.weight*cosine})
}

func (b *blend) takeByWords() error {
	for i := 0; i < roundByWords && b.words.Best() > 0; i++ {
		words := b.words.Best()
		id, err := b.words.Next()
		if err == nil && !b.seen[id] {
			b.buffer, err = vectorsOf(b.conn, id, b.buffer)
			cosine, _ := b.buffer.Closest(b.vector)
			b.add(id, words, cosine)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *blend) takeBySketch() error {
	var found []scored // with their cosines
	read, above := 0, 0
	visit := func(row *sqlite.Stmt) error {
		id := row.ColumnInt64(0)
		b.buffer, read, b.deleted = scanVectors(row, 1, b.buffer), read+1, b.deleted-1
		if cosine, start := b.buffer.Closest(b.vector); cosine >= b.floor {
			if above++; !b.seen[id] {
				found, b.passages[id] = append(found, scored{id, cosine}), start
			}
		}
		return nil
	}
	for ; read < roundBySketch && len(b.near) > 0; b.near = b.near[1:] {
		b.deleted++
		if err := database.Each(b.conn, "SELECT id, vectors FROM pantheon_vectors WHERE serial = ?", visit, b.near[0]); err != nil {
			return err
		}
	}
	if above == 0 {
		b.near = nil
	}
	if b.deleted > roundBySketch {
		b.store.sketches.clear() // the next search reads them anew
	}
	ids := make([]int64, len(found))
	for i, one := range found {
		ids[i] = one.id
	}
	words, err := b.words.Scores(ids)
	for i := 0; i < len(found) && err == nil; i++ {
		if b.add(ids[i], words[i], found[i].score); words[i] > 0 {
			delete(b.passages, ids[i])
		}
	}
	return err
}
