// Package fulltext finds documents by their words. It cuts text into terms
// itself, keeps them in an FTS5 table, and ranks from the bare postings, which
// is several times quicker than FTS5's own ranking and sees passages and neighbours.
//
// A change to how text becomes terms needs every stored index to be rebuilt.
package fulltext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/pantheon/pantheon/internal/text/words"
)

// Span is a range of bytes in a text.
type Span struct{ Start, End int }

type role uint8

const (
	whole     role = iota // a word, or two characters of a script without spaces
	part                  // "config" of parseConfig
	joined                // "abc123" of ABC-123
	character             // one character of a longer run in a script without spaces
)

type token struct {
	Span
	term string
	role role
}

// tokenize calls emit for each term of text, in order. Documents and queries go through the same cut.
func tokenize(text string, emit func(token)) {
	var previous Span
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case isUnspaced(r):
			run := Span{at, skip(text, at, func(r rune) bool { return isUnspaced(r) || unicode.IsMark(r) })}
			emitPairs(text, run, emit)
			at, previous = run.End, Span{}
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			word, next := wordAt(text, at)
			emitWord(text, word, emit)
			if previous.End > 0 && isLink(text[previous.End:word.Start]) {
				emitJoined(text, previous, word, emit)
			}
			at, previous = next, word
		default:
			at += size
		}
	}
}

func skip(text string, from int, while func(rune) bool) int {
	if end := strings.IndexFunc(text[from:], func(r rune) bool { return !while(r) }); end >= 0 {
		return from + end
	}
	return len(text)
}

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsNumber(r) || r >= 0x300 && unicode.IsMark(r)) && !isUnspaced(r)
}

// isUnspaced reports a letter of a script in which spaces do not mark off words or their endings.
func isUnspaced(r rune) bool {
	return r >= 0x0e00 && unicode.IsLetter(r) && (r == 'ー' || r == 'ｰ' || r == 'ﾞ' || r == 'ﾟ' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// wordAt returns the word that starts at start, and where to read on. C++ and C#
// keep their signs; 's and the like are passed over.
func wordAt(text string, start int) (word Span, next int) {
	end := skip(text, start, isWordRune)
	rest := text[end:]
	for _, sign := range [...]string{"++", "#"} {
		if end-start == 1 && strings.HasPrefix(rest, sign) && unicode.IsLetter(rune(text[start])) {
			return Span{start, end + len(sign)}, end + len(sign)
		}
	}
	for _, apostrophe := range [...]string{"'", "’"} {
		if !strings.HasPrefix(rest, apostrophe) {
			continue
		}
		next = skip(text, end+len(apostrophe), isWordRune)
		switch strings.ToLower(text[end+len(apostrophe) : next]) {
		case "t":
			return Span{start, start}, next // don't, isn't: all stop words
		case "s", "d", "m", "ll", "re", "ve":
			return Span{start, end}, next
		}
	}
	return Span{start, end}, end
}

func isLink(between string) bool {
	return between == "::" || len(between) == 1 && strings.ContainsAny(between, "-_./:")
}

func emitWord(text string, word Span, emit func(token)) {
	if term := termOf(text[word.Start:word.End]); term != "" {
		emit(token{word, term, whole})
	}
	for at, hump := range words.Split(text[word.Start:word.End]) {
		if len(hump) > 1 && len(hump) < word.End-word.Start {
			if term := termOf(hump); term != "" {
				emit(token{Span{word.Start + at, word.Start + at + len(hump)}, term, part})
			}
		}
	}
}

// emitJoined lets ABC-123 outrank a text that has ABC and 123 apart, and parse_config meet parseConfig.
func emitJoined(text string, first, second Span, emit func(token)) {
	if first.Start == first.End || second.Start == second.End {
		return
	}
	glue := ""
	if isDigit(text[first.End-1]) && isDigit(text[second.Start]) {
		glue = "_" // 1.2 is not 12
	}
	if term := termOf(text[first.Start:first.End] + glue + text[second.Start:second.End]); term != "" {
		emit(token{Span{first.Start, second.End}, term, joined})
	}
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// emitPairs gives each character and each two in a row, so that a word of any length is found.
func emitPairs(text string, run Span, emit func(token)) {
	raw := text[run.Start:run.End]
	normal := norm.NFKC.String(raw)
	span := func(start, end int) Span {
		if normal != raw {
			return run
		}
		return Span{run.Start + start, run.Start + end}
	}
	if utf8.RuneCountInString(normal) == 1 {
		emit(token{run, normal, whole})
		return
	}
	previous := -1
	for at, r := range normal {
		end := at + utf8.RuneLen(r)
		emit(token{span(at, end), normal[at:end], character})
		if previous >= 0 {
			emit(token{span(previous, end), normal[previous:end], whole})
		}
		previous = at
	}
}
