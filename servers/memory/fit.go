package memory

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/fulltext"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// A host cuts a long answer wherever its limit falls. These cut it first, where least is lost, and say how to get the rest.

const (
	longestExcerpt  = 4000
	shortestExcerpt = 250
)

// fitHits shortens the texts to their best passages, and then the list, until the answer fits. The note says what was cut.
func fitHits(call *tool.Call, query string, hits []memories.Hit, render func([]memories.Hit) tool.Result) (result tool.Result, note string) {
	if result = render(hits); call.Fits(result) {
		return result, ""
	}
	terms, short := fulltext.Parse(query), slices.Clone(hits)
	for size := longestExcerpt; size >= shortestExcerpt && !call.Fits(result); size /= 2 {
		for i := range short {
			if short[i].Value = hits[i].Excerpt(terms, size); len(short[i].Metadata) > size {
				short[i].Metadata = "{}"
			}
		}
		result = render(short)
	}
	for len(short) > 1 && !call.Fits(result) {
		short = short[:len(short)*9/10]
		result = render(short)
	}
	for i, hit := range short {
		if hit.Value != hits[i].Value || hit.Metadata != hits[i].Metadata {
			note = fmt.Sprintf("Long texts are cut at …, and long metadata is left out. memory_recall gives an entry whole, as in memory_recall(id=%d).", hit.ID)
			break
		}
	}
	if len(short) < len(hits) {
		note += fmt.Sprintf(" Only the first %d of %d fit; narrow the call to see the others.", len(short), len(hits))
	}
	return result, strings.TrimSpace(note)
}

func fitEntries(call *tool.Call, entries []memories.Entry) tool.Result {
	hits := each(entries, func(entry memories.Entry) memories.Hit { return memories.Hit{Entry: entry} })
	result, note := fitHits(call, "", hits, func(hits []memories.Hit) tool.Result {
		for i, hit := range hits {
			entries[i] = hit.Entry
		}
		return tool.List(entries[:len(hits)])
	})
	return result.WithNote(note)
}

// page answers with an entry's text from offset on, as far as it fits.
func page(call *tool.Call, entry memories.Entry, offset int) tool.Result {
	text, note := entry.Value, ""
	from, to := runeStart(text, offset), len(text)
	if entry.Value = text[from:]; !call.Fits(tool.Object(entry)) && len(entry.Metadata) > tool.MaxAnswerBytes/2 {
		entry.Metadata, note = "{}", "The metadata is too long to show; `pantheon memory export` has it."
	}
	for to-from > shortestExcerpt && !call.Fits(tool.Object(entry)) {
		to = runeStart(text, from+(to-from)*3/4)
		entry.Value = text[from:to]
	}
	if to < len(text) {
		note += fmt.Sprintf(" This is bytes %d to %d of %d. For the rest, call again with offset=%d.", from, to, len(text), to)
	}
	return tool.Object(entry).WithNote(phrase.OneLine(note))
}

func runeStart(text string, at int) int {
	for at = min(at, len(text)); at > 0 && at < len(text) && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}

// cutToFit is for an answer that has no better way: thousands of namespaces, or a key of 60 kB.
func cutToFit(call *tool.Call, result tool.Result) tool.Result {
	if bare := (tool.Result{Text: result.Text}); call.Fits(bare) {
		return result
	}
	text := result.Text
	for !call.Fits(tool.Text(text)) {
		text = text[:runeStart(text, len(text)*3/4)]
	}
	return tool.Text(text).WithNote(fmt.Sprintf("The answer has %d bytes, and this is its start. Narrow the call, or use `pantheon memory export`.", len(result.Text)))
}
