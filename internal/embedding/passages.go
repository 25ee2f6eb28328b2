package embedding

import (
	"context"
	"strings"
	"unicode/utf8"
)

// One vector blurs a long text, so each passage gets its own. These are in tokens.
const (
	endAtLine     = 48
	endAtSentence = 128
	endAnywhere   = 200
	shortestTail  = 16

	// mostPassages covers an entry of the usual limit, 64 KiB, and bounds the time for a larger one.
	mostPassages = 512
	// longestRun is where text without spaces is cut, in bytes.
	longestRun = 48
)

// passageStarts returns where each passage of a text begins.
func (v vocabulary) passageStarts(text string) []int {
	starts, tokens := []int{0}, 0
	var ids []int32
	for at := 0; at < len(text) && len(starts) < mostPassages; {
		run := firstRun(text[at:])
		for word := range words(run) {
			ids = v.appendPieces(ids[:0], word)
			tokens += len(ids)
		}
		at += len(run)
		if tokens >= endAnywhere || tokens >= endAtSentence && strings.HasSuffix(run, ". ") || tokens >= endAtLine && strings.HasSuffix(run, "\n") {
			starts, tokens = append(starts, at), 0
		}
	}
	if len(starts) > 1 && len(starts) < mostPassages && tokens < shortestTail {
		return starts[:len(starts)-1]
	}
	return starts
}

// firstRun is the text through its first space.
func firstRun(text string) string {
	for i, r := range text {
		if r == ' ' || r == '\n' || i >= longestRun {
			_, size := utf8.DecodeRuneInString(text[i:])
			return text[:i+size]
		}
	}
	return text
}

// EmbedPassages gives a vector for each passage of a text.
func (m *Model) EmbedPassages(ctx context.Context, text string) (packed Packed, err error) {
	starts := append(m.vocabulary.passageStarts(text), len(text))
	for i, start := range starts[:len(starts)-1] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		vector, err := m.Embed(text[start:starts[i+1]])
		if err != nil {
			return nil, err
		}
		packed = packed.with(start, vector)
	}
	return packed, nil
}
