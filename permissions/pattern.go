package permissions

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Match reports whether a pattern matches the whole of name. * is any run and
// ? is one character; a final " *" is optional, and a backslash counts as a slash.
func Match(pattern, name string) bool {
	if pattern == Any {
		return true
	}
	pattern, name = slashed(pattern), slashed(name)
	if short, optional := strings.CutSuffix(pattern, " *"); optional && glob(short, name, true) {
		return true
	}
	return glob(pattern, name, true)
}

func slashed(text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	return strings.ReplaceAll(text, `\`, "/")
}

// glob backtracks to the last star only, so its time is at most the product of the lengths.
func glob(pattern, name string, markMatchesStar bool) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && pattern[p] == '?' && (markMatchesStar || name[n] != '*'):
			_, size := utf8.DecodeRuneInString(name[n:])
			p, n = p+1, n+size
		case p < len(pattern) && pattern[p] == name[n]:
			p, n = p+1, n+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// spellings are the plain globs that a pattern stands for.
func spellings(pattern string) []string {
	pattern = slashed(pattern)
	if short, optional := strings.CutSuffix(pattern, " *"); optional {
		return []string{pattern, short}
	}
	return []string{pattern}
}

// covers is exact for names that are not empty, and false past the Budget.
func covers(wide, narrow string) bool {
	if wide == Any || wide == narrow {
		return true
	}
	if differAtOnce(wide, narrow) || !Match(wide, narrow) {
		return false
	}
	plainly := true
	for _, inner := range spellings(narrow) {
		if !Match(wide, inner) {
			return false // as a name, a pattern matches itself
		}
		plainly = plainly && slices.ContainsFunc(spellings(wide), func(outer string) bool { return glob(outer, inner, false) })
	}
	if plainly {
		return true
	}
	outside, err := Cases(Calls{{Allow.For(narrow), Deny.For(wide)}})
	return err == nil && len(outside) == 0
}

// differAtOnce settles most pairs of patterns by the plain text that both start with.
func differAtOnce(a, b string) bool {
	for i := range min(len(a), len(b)) {
		switch {
		case isSpecial(a[i]) || isSpecial(b[i]):
			return false
		case a[i] != b[i]:
			return true
		}
	}
	return false
}

func isSpecial(c byte) bool { return c == '*' || c == '?' || c == '\\' }

func overlap(a, b string) bool {
	switch {
	case a == Any || b == Any:
		return true
	case differAtOnce(a, b):
		return false
	case strings.HasPrefix(a, Any) && strings.HasSuffix(b, Any) || strings.HasPrefix(b, Any) && strings.HasSuffix(a, Any):
		return true // one's text can follow the other's
	case !strings.ContainsAny(a, "*?"):
		return Match(b, a)
	case !strings.ContainsAny(b, "*?"):
		return Match(a, b)
	}
	for _, x := range spellings(a) {
		for _, y := range spellings(b) {
			if globsMeet([]rune(x), []rune(y)) {
				return true
			}
		}
	}
	return false
}

// globsMeet fills, row by row, the table of which prefixes can match the same text.
func globsMeet(a, b []rune) bool {
	row, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	row[0] = true
	for i := 0; ; i++ {
		starA := i < len(a) && a[i] == '*'
		for j := range row {
			starB := j < len(b) && b[j] == '*'
			switch {
			case !row[j]:
			case starA || starB:
				next[j] = true
				if j < len(b) {
					row[j+1] = true
				}
			case i < len(a) && j < len(b) && (a[i] == b[j] || a[i] == '?' || b[j] == '?'):
				next[j+1] = true
			}
		}
		if i == len(a) {
			return row[len(b)]
		}
		row, next = next, row
		clear(next)
	}
}

// commonPatterns match, between them, just what both a and b match; nil when no few do.
func commonPatterns(a, b string) (patterns []string) {
	const most = 4
	if covers(a, b) {
		return []string{b}
	} else if covers(b, a) {
		return []string{a}
	}
	budget := 2000
	var all []string
	for _, x := range spellings(a) {
		for _, y := range spellings(b) {
			weave("", x, y, &all, &budget)
		}
	}
	for _, pattern := range all {
		if !slices.ContainsFunc(patterns, func(kept string) bool { return covers(kept, pattern) }) {
			patterns = append(slices.DeleteFunc(patterns, func(kept string) bool { return covers(pattern, kept) }), pattern)
		}
	}
	// A final " *" would also match the text before it, which a or b may not.
	if budget < 0 || len(patterns) > most || slices.ContainsFunc(patterns, func(p string) bool { return !covers(a, p) || !covers(b, p) }) {
		return nil
	}
	return patterns
}

// weave adds to all each way, after done, in which two plain globs can match the same text.
func weave(done, a, b string, all *[]string, budget *int) {
	if *budget--; *budget < 0 {
		return
	}
	x, xSize := utf8.DecodeRuneInString(a)
	y, ySize := utf8.DecodeRuneInString(b)
	switch {
	case a == "" && b == "":
		*all = append(*all, done)
	case x == '*' && y == '*':
		done = strings.TrimSuffix(done, Any) + Any
		weave(done, a[1:], b, all, budget)
		weave(done, a, b[1:], all, budget)
	case x == '*':
		if weave(done, a[1:], b, all, budget); b != "" {
			weave(done+b[:ySize], a, b[ySize:], all, budget)
		}
	case y == '*':
		weave(done, b, a, all, budget)
	case a == "" || b == "":
	case x == y || y == '?':
		weave(done+a[:xSize], a[xSize:], b[ySize:], all, budget)
	case x == '?':
		weave(done, b, a, all, budget)
	}
}
