package permissions

import (
	"strings"
	"unicode"
)

// Fold spells alike all texts that a host on Windows takes for the same, since it matches rules without regard to case.
// Folded rules decide a folded call as that host decides the call.
func Fold(text string) string {
	for i := range len(text) {
		if c := text[i]; c > unicode.MaxASCII || 'A' <= c && c <= 'Z' {
			return strings.Map(foldLetter, text)
		}
	}
	return text
}

// foldLetter follows JavaScript's /i, which compares upper cases of single UTF-16 units, and joins nothing else to ASCII.
func foldLetter(letter rune) rune {
	upper := unicode.ToUpper(letter)
	if letter > 0xffff || letter > unicode.MaxASCII && upper <= unicode.MaxASCII {
		return letter
	}
	if lower := unicode.ToLower(upper); unicode.ToUpper(lower) == upper {
		return lower
	}
	return upper
}

// Folded is the rule with both patterns as Fold spells them.
func (r Rule) Folded() Rule {
	r.Action, r.Resource = Fold(r.Action), Fold(r.Resource)
	return r
}

// Folded is a copy in which each rule is folded.
func (rules Rules) Folded() Rules {
	folded := make(Rules, len(rules))
	for i, rule := range rules {
		folded[i] = rule.Folded()
	}
	return folded
}
