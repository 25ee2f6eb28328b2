package fulltext

import "math"

const (
	// BM25's k1 and b.
	saturation, lengthEffect = 1.6, 0.5
	// adjacentWeight is the worth to a passage of a term in the one before or after it.
	adjacentWeight = 0.5
)

// scorer walks all postings side by side, one document at a time.
type scorer struct {
	lists    []postings
	cohesion float64
	next     []int                       // in each list, the first row not yet scored
	damping  [1 << classBits]float64     // BM25's length term, by length class
	passages [1<<passageBits + 2]float64 // the score of each passage of the current document
}

func newScorer(lists []postings, in *scope) *scorer {
	s := &scorer{lists: lists, cohesion: cohesion(lists, in.documents), next: make([]int, len(lists))}
	for class := range s.damping {
		s.damping[class] = saturation * (1 - lengthEffect + lengthEffect*lengthOfClass(class)/max(in.length/in.documents, 1))
	}
	return s
}

func (s *scorer) all() []hit {
	longest := 0
	for _, list := range s.lists {
		longest = max(longest, len(list.rows))
	}
	hits := make([]hit, 0, longest)
	for {
		row := int64(math.MaxInt64)
		for i, list := range s.lists {
			if s.next[i] < len(list.rows) {
				row = min(row, list.rows[s.next[i]])
			}
		}
		if row == math.MaxInt64 {
			return hits
		}
		hits = append(hits, hit{row >> slotShift, s.document(row)})
	}
}

// document adds BM25 over the whole document, the terms of its best passage,
// and a share of the terms that only its neighbours have.
func (s *scorer) document(row int64) float64 {
	slot, class := row>>slotShift, int(row>>passageBits&(1<<classBits-1))
	var own, lent, best float64
	lastPassage := 0
	for i, list := range s.lists {
		start, end := s.next[i], s.next[i]
		for end < len(list.rows) && list.rows[end]>>slotShift == slot {
			end++
		}
		s.next[i] = end
		if start == end {
			lent += list.inPassage * nearest(list.rows, start, slot)
			continue
		}
		count := float64(end - start)
		own += list.inDocument * count * (saturation + 1) / (count + s.damping[class])
		lastPassage = max(lastPassage, s.addToPassages(list.rows[start:end], list.inPassage))
	}
	for _, score := range s.passages[:lastPassage+1] {
		best = max(best, score)
	}
	clear(s.passages[:lastPassage+2])
	if lent > 0 { // a long document is its own context
		lent *= s.cohesion * min(1, 2*passageTerms/lengthOfClass(class))
	}
	return own + best + lent
}

// addToPassages counts passages from 1, so that each has one before it.
func (s *scorer) addToPassages(rows []int64, weight float64) (last int) {
	for i, row := range rows {
		last = int(row&(1<<passageBits-1)) + 1
		s.passages[last] += weight
		if i == 0 || rows[i-1] < row-2 {
			s.passages[last-1] += adjacentWeight * weight
		}
		if i+1 == len(rows) || rows[i+1] > row+1 {
			s.passages[last+1] += adjacentWeight * weight
		}
	}
	return last
}
