// Package words cuts names and prose into words, alike for memory and the code map.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split cuts text at punctuation and where a name changes case: parseHTTPRequest has three
// words. Each comes with its offset.
func Split(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, previous := -1, ' '
		for i, r := range text {
			inWord := isWordRune(r)
			if start >= 0 && (!inWord || isUpper(r) && startsWord(previous, text[i+utf8.RuneLen(r):])) {
				if !yield(start, text[start:i]) {
					return
				}
				start = -1
			}
			if previous = r; start < 0 && inWord {
				start = i
			}
		}
		if start >= 0 {
			yield(start, text[start:])
		}
	}
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isUpper(r rune) bool { return 'A' <= r && r <= 'Z' || r >= utf8.RuneSelf && unicode.IsUpper(r) }

// startsWord reports whether a capital starts a word; the L of URLs does not.
func startsWord(previous rune, after string) bool {
	next, size := utf8.DecodeRuneInString(after)
	following, _ := utf8.DecodeRuneInString(after[size:])
	return !isUpper(previous) || unicode.IsLower(next) && (next != 's' || unicode.IsLower(following))
}

// Squash makes parse_config, ParseConfig and "parse config" one name.
func Squash(name string) string {
	return strings.Map(func(r rune) rune {
		if !isWordRune(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
