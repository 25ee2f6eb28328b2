package outline

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word
	literal // a number, string, template, regular expression or JSX element
	punctuation
	element // the name in a JSX tag; among embedded tokens only
)

type lexeme struct {
	start, end int32
	match      int32 // for ( [ { and a < that may open type arguments: the index of its closer
	kind       tokenKind
	first      bool // nothing but comments precedes it on its line
}

type dialect struct {
	language  Language
	jsx       bool
	component bool // of Vue or Svelte
}

// lexer cuts text into tokens, so that nothing in a string or comment is taken for code.
type lexer struct {
	dialect
	src      string
	pos      int
	tokens   []lexeme
	embedded []lexeme // the code inside literals, in no order
	inField  bool     // it reads the code in an f-string
	depth    int      // of code nested in templates and JSX
	retries  int      // bytes that may still be read twice after a wrong guess
	broken   bool
}

func (l *lexer) peek(ahead int) byte {
	if l.pos+ahead < len(l.src) {
		return l.src[l.pos+ahead]
	}
	return 0
}

func (l *lexer) at(prefix string) bool { return strings.HasPrefix(l.src[l.pos:], prefix) }

func (l *lexer) advance(n int) { l.pos = min(l.pos+n, len(l.src)) }

// run reads tokens to the end of the text or, when nested, past the first unmatched }.
func (l *lexer) run(nested bool) {
	base, braces := len(l.tokens), 0
	for {
		first := l.skipTrivia() || l.pos == 0
		if l.pos == len(l.src) {
			return
		}
		start := l.pos
		kind := l.scan(base)
		if nested && kind == punctuation {
			switch l.src[start] {
			case '{':
				braces++
			case '}':
				if braces--; braces < 0 {
					return
				}
			}
		}
		l.tokens = append(l.tokens, lexeme{start: int32(start), end: int32(l.pos), kind: kind, first: first})
	}
}

// skipTrivia passes blanks and comments, and reports whether a line ended among them.
func (l *lexer) skipTrivia() (newLine bool) {
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c <= ' ':
			newLine = newLine || c == '\n'
			l.pos++
		case c == '\\' && l.language == Python:
			l.skipLine()
			l.advance(1)
		case c == '/' || c == '#':
			start := l.pos
			if !l.skipComment() {
				return newLine
			}
			newLine = newLine || start == 0 || strings.Contains(l.src[start:l.pos], "\n")
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(l.src[l.pos:])
			if !unicode.IsSpace(r) && r != '\uFEFF' {
				return newLine
			}
			l.pos += size
		default:
			return newLine
		}
	}
	return newLine
}

func (l *lexer) skipLine() {
	if i := strings.IndexByte(l.src[l.pos:], '\n'); i >= 0 {
		l.pos += i
	} else {
		l.pos = len(l.src)
	}
}

func (l *lexer) skipComment() bool {
	switch {
	case l.language == Python:
		if !l.at("#") {
			return false
		}
		l.skipLine()
	case l.at("//"), l.pos == 0 && l.at("#!") && !l.at("#!["):
		l.skipLine()
	case l.at("/*"):
		l.skipBlockComment()
	default:
		return false
	}
	return true
}

func (l *lexer) skipBlockComment() {
	l.pos += 2
	for open := 1; open > 0; {
		switch {
		case l.pos == len(l.src):
			l.broken = true
			return
		case l.at("*/"):
			open--
			l.pos += 2
		case l.language == Rust && l.at("/*"):
			open++
			l.pos += 2
		default:
			l.pos++
		}
	}
}

// scan reads one token. Tokens before base belong to the code around a nested run.
func (l *lexer) scan(base int) tokenKind {
	c := l.src[l.pos]
	script := l.language == TypeScript
	switch {
	case '0' <= c && c <= '9':
		l.skipWord()
		if l.at(".") && !l.at("..") && l.language != Rust {
			l.pos++
			l.skipWord()
		}
		return literal
	case isWordByte(c), script && c == '#':
		return l.scanWord()
	case c == '\'' && l.language == Rust:
		l.skipCharOrLifetime()
		return literal
	case c == '"' || c == '\'':
		l.skipString(false)
		return literal
	case script && c == '`':
		l.skipTemplate()
		return literal
	case script && c == '/' && l.expectsOperand(base) && l.attempt(l.skipRegexp),
		l.jsx && c == '<' && l.expectsOperand(base) && l.attempt(l.skipElement):
		return literal
	}
	switch l.src[l.pos:min(l.pos+2, len(l.src))] {
	case "=>", "->", "::", "==", "!=", "<=", "++", "--", "&&", "||":
		l.pos++
	}
	l.pos++
	return punctuation
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func (l *lexer) skipWord() {
	for l.pos < len(l.src) && isWordByte(l.src[l.pos]) {
		if l.src[l.pos] < utf8.RuneSelf {
			l.pos++
			continue
		}
		r, size := utf8.DecodeRuneInString(l.src[l.pos:])
		if unicode.IsSpace(r) {
			return
		}
		l.pos += size
	}
}

// scanWord reads a name, or a string that a prefix such as f or r# opens.
func (l *lexer) scanWord() tokenKind {
	start := l.pos
	if l.at("#") {
		l.pos++
	}
	l.skipWord()
	prefix, next := l.src[start:l.pos], l.peek(0)
	switch {
	case l.language == Python && (next == '"' || next == '\'') && len(prefix) <= 2 && strings.Trim(prefix, "rbuftRBUFT") == "":
		l.skipString(strings.ContainsAny(prefix, "ftFT"))
		return literal
	case l.language == Rust && (next == '"' || next == '#') && (prefix == "r" || prefix == "br" || prefix == "cr"):
		return l.scanRaw()
	}
	return word
}

// matchBrackets pairs the brackets. One that is never closed runs to the end of what holds it.
func (l *lexer) matchBrackets() {
	var open []int32
	var pending [3]int // of each sort of bracket, so that a stray closer costs no search
	top := func() byte { return l.src[l.tokens[open[len(open)-1]].start] }
	dropAngles := func() {
		for len(open) > 0 && top() == '<' {
			open = open[:len(open)-1]
		}
	}
	closeTop := func(at int) {
		pending[strings.IndexByte("([{", top())]--
		l.tokens[open[len(open)-1]].match = int32(at)
		open = open[:len(open)-1]
	}
	for i, t := range l.tokens {
		switch text := l.src[t.start:t.end]; text {
		case "(", "[", "{":
			open = append(open, int32(i))
			pending[strings.Index("([{", text)]++
		case ")", "]", "}":
			sort := strings.Index(")]}", text)
			if pending[sort] == 0 {
				l.broken = true
				continue
			}
			for dropAngles(); top() != "([{"[sort]; dropAngles() {
				l.broken = true
				closeTop(i - 1)
			}
			closeTop(i)
		case "<":
			if l.language != Python {
				open = append(open, int32(i))
			}
		case ">":
			if len(open) > 0 && top() == '<' {
				l.tokens[open[len(open)-1]].match = int32(i)
				open = open[:len(open)-1]
			}
		case ";", "||", "let", "var", "function", "export":
			dropAngles() // they were comparisons
		case "const", "class", "&&":
			if l.language == TypeScript && (i == 0 || strings.Trim(l.src[l.tokens[i-1].start:l.tokens[i-1].end], "<,") != "") {
				dropAngles()
			}
		}
	}
	for dropAngles(); len(open) > 0; dropAngles() {
		l.broken = true
		closeTop(len(l.tokens))
	}
}
