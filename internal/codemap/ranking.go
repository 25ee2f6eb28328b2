package codemap

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/text/words"
)

const (
	// What a word of the query is worth, by where it is found.
	nameWeight  = 3.0
	ownerWeight = 2.0
	textWeight  = 1.0
	// What a whole name is worth; no sum of words reaches it.
	exactScore = 1e4

	mostTerms      = 24
	shortestPrefix = 3
)

type term struct {
	word, stem string  // in lower case; the stem is matched as a prefix
	rarity     float64 // by the number of files that have it
}

// ranking scores definitions for one query.
type ranking struct {
	name     string // the query as a dotted name
	squashed string
	terms    []term
	rarity   float64            // of all terms together
	ceilings map[string]float64 // for each file with a match, a score that nothing in it exceeds
}

func newRanking(v *view, query string) ranking {
	r := ranking{
		name:     strings.NewReplacer("::", ".", "->", ".", "()", "").Replace(query),
		squashed: words.Squash(query),
		ceilings: map[string]float64{},
	}
	matched := map[string]float64{}
	for _, word := range words.Split(query) {
		t := term{word: words.Squash(word)}
		if t.stem = stem(t.word); len(r.terms) == mostTerms || slices.ContainsFunc(r.terms, func(other term) bool { return other.stem == t.stem }) {
			continue
		}
		weights, prefix := map[string]float64{}, len(t.stem) >= shortestPrefix
		for _, file := range v.withTerm(textWord, t.stem, prefix) {
			weights[file] = textWeight
		}
		for _, file := range slices.Concat(v.withTerm(nameWord, t.stem, prefix), v.withTerm(wholeName, t.stem, prefix)) {
			weights[file] = nameWeight
		}
		t.rarity = math.Log(1 + float64(len(v.paths))/float64(max(len(weights), 1)))
		for file, weight := range weights {
			r.ceilings[file] += weight * t.rarity
			matched[file] += t.rarity
		}
		r.terms, r.rarity = append(r.terms, t), r.rarity+t.rarity
	}
	for file := range r.ceilings {
		r.ceilings[file] *= matched[file] / r.rarity
	}
	for _, file := range slices.Concat(v.Defining(query), v.Defining(outline.Last(r.name))) {
		r.ceilings[file] = math.Inf(1)
	}
	return r
}

// stem lets "parsing" and "connections" find parse and Connection.
func stem(word string) string {
	for _, ending := range []string{"ing", "ies", "ed", "es", "s"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= 4 {
			return rest
		}
	}
	return word
}

// fit is 1 for the term's own word, less for one that it only starts, else 0.
func (t term) fit(word string) float64 {
	switch {
	case len(word) < len(t.stem) || !strings.EqualFold(word[:len(t.stem)], t.stem):
		return 0
	case len(word) == len(t.stem) || strings.EqualFold(word, t.word):
		return 1
	case len(t.stem) < shortestPrefix:
		return 0
	}
	return 0.5 + 0.4*float64(len(t.stem))/float64(len(word))
}

// in returns the scorer for one file's definitions.
func (r ranking) in(file string) func(outline.Def) float64 {
	standing := 1.0
	if isSecondary(file) {
		standing = 0.7
	}
	// pkg.Name and module.name are exact too.
	qualifiers := []string{"", path.Base(path.Dir(file)) + ".", strings.TrimSuffix(path.Base(file), path.Ext(file)) + "."}
	exactFile, found := math.IsInf(r.ceilings[file], 1), make([]float64, len(r.terms))
	inPath := make([]float64, len(r.terms))
	r.scan(file, textWeight, inPath)
	return func(def outline.Def) float64 {
		score := r.wordScore(def, found, inPath) * standing
		if exactFile {
			if tier := r.exactness(def, qualifiers); tier > 0 {
				score += exactScore * (tier + standing)
			}
		}
		return score
	}
}

// exactness is highest for the very spelling, and for a definition rather than a file of that name.
func (r ranking) exactness(def outline.Def, qualifiers []string) float64 {
	short, tier := def.Short(), 0.0
	switch {
	case slices.ContainsFunc(qualifiers, func(q string) bool { return q+def.Name == r.name }):
		tier = 4.1
	case strings.HasSuffix(def.Name, "."+r.name):
		tier = 4
	case r.squashed != "" && (words.Squash(short) == r.squashed || words.Squash(def.Name) == r.squashed):
		tier = 2
	}
	if def.Kind == outline.Module {
		tier *= 0.75
	}
	return tier
}

// scan raises found for each term that text has, and returns the share of its words that are terms.
func (r ranking) scan(text string, weight float64, found []float64) (covered float64) {
	count := 0
	for _, word := range words.Split(text) {
		best := 0.0
		for i, t := range r.terms {
			fit := t.fit(word)
			found[i], best = max(found[i], fit*weight), max(best, fit)
		}
		covered += best
		count++
	}
	return covered / float64(max(count, 1))
}

// wordScore favours having all the words, rare ones, in the name, and a name that has few
// others. The path only supports a definition that matches by itself. found is scratch space.
func (r ranking) wordScore(def outline.Def, found, inPath []float64) (score float64) {
	clear(found)
	short := def.Short()
	covered := r.scan(short, nameWeight, found)
	r.scan(strings.TrimSuffix(def.Name, short), ownerWeight, found)
	r.scan(def.Signature, textWeight, found)
	r.scan(def.Doc, textWeight, found)
	squashed, matched, own := words.Squash(short), 0.0, false
	for i, t := range r.terms {
		weight := max(found[i], t.fit(squashed)*nameWeight)
		own = own || weight > 0
		if weight = max(weight, inPath[i]); weight > 0 {
			score, matched = score+t.rarity*weight, matched+t.rarity
		}
	}
	if !own {
		return 0
	}
	if def.Kind == outline.Module || def.Kind == outline.Const || def.Kind == outline.Variable {
		score *= 0.85
	}
	return score * (0.7 + 0.3*covered) * matched / r.rarity
}

// isSecondary reports whether a file is a test or someone else's code.
func isSecondary(file string) bool {
	for _, word := range words.Split(file) {
		switch strings.ToLower(word) {
		case "test", "tests", "testdata", "spec", "fixtures", "vendor":
			return true
		}
	}
	return false
}
