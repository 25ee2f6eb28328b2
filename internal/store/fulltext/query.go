package fulltext

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxQueryTerms bounds the work of one search; later terms are ignored.
	maxQueryTerms = 256
	// A term of this many letters also finds the longer words that start with it.
	minPrefixLetters = 4
)

// Query is any text, taken as a set of terms of which a document needs one.
type Query struct{ terms []queryTerm }

type queryTerm struct {
	text   string
	weight float64
	prefix bool
}

// Parse never fails: text has no syntax.
func Parse(text string) Query {
	var q Query
	isQuestion := strings.Contains(text, "?")
	tokenize(text, func(t token) {
		if t.role == character || len(q.terms) == maxQueryTerms {
			return
		}
		term := queryTerm{t.term, 1, t.role == whole && utf8.RuneCountInString(t.term) >= minPrefixLetters && !isDigit(t.term[len(t.term)-1])}
		if t.role != whole {
			term.weight = 0.5
		} else if isQuestion && framesQuestion(t.term) {
			term.weight = 0.4
		}
		if seen := slices.IndexFunc(q.terms, func(other queryTerm) bool { return other.text == t.term }); seen < 0 {
			q.terms = append(q.terms, term)
		} else if t.role == whole {
			q.terms[seen] = term
		}
	})
	return q
}

// framesQuestion reports the stem of a word that asks, as in "what kind of" and "how often", and is rarely in the answer.
func framesQuestion(term string) bool {
	switch term {
	case "kind", "type", "sort", "thing", "mani", "much", "often", "long", "might", "like", "usual", "recent", "ever", "also":
		return true
	}
	return false
}

// Empty reports whether the query has nothing but signs and stop words.
func (q Query) Empty() bool { return len(q.terms) == 0 }

// Matches returns the places in text that the query matches, in order and apart.
func (q Query) Matches(text string) []Span {
	var found, apart []Span
	tokenize(text, func(t token) {
		if slices.ContainsFunc(q.terms, func(term queryTerm) bool {
			return t.term == term.text || term.prefix && t.role != joined && strings.HasPrefix(t.term, term.text)
		}) {
			found = append(found, t.Span)
		}
	})
	slices.SortFunc(found, func(a, b Span) int { return a.Start - b.Start })
	for _, span := range found {
		if last := len(apart) - 1; last >= 0 && span.Start <= apart[last].End {
			apart[last].End = max(apart[last].End, span.End)
		} else {
			apart = append(apart, span)
		}
	}
	return apart
}
