package fulltext

import (
	"strings"
	"unicode/utf8"
)

// Excerpt returns about size bytes of text, from where it has most distinct matches. An ellipsis marks a cut.
func (q Query) Excerpt(text string, size int) string {
	if len(text) <= size {
		return text
	}
	matches, lead := q.Matches(text), size/5
	start, most := 0, 0
	for i, first := range matches {
		words := map[string]bool{}
		for j := i; j < len(matches) && matches[j].End <= first.Start+size-lead; j++ {
			words[strings.ToLower(text[matches[j].Start:matches[j].End])] = true
		}
		if len(words) > most {
			start, most = min(max(first.Start-lead, 0), len(text)-size), len(words)
		}
	}
	from, to := wordStart(text, start, lead/2), wordStart(text, start+size, lead/2)
	excerpt := strings.TrimSpace(text[from:to])
	if from > 0 {
		excerpt = "…" + excerpt
	}
	if to < len(text) {
		excerpt += "…"
	}
	return excerpt
}

// wordStart moves on to the next word if one starts within reach, else to the next character.
func wordStart(text string, at, reach int) int {
	if space := strings.IndexByte(text[at:min(at+reach, len(text))], ' '); at > 0 && space >= 0 {
		return at + space + 1
	}
	for at < len(text) && !utf8.RuneStart(text[at]) {
		at++
	}
	return at
}
