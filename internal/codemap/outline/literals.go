package outline

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// skipString passes a quoted string; a formatted one is Python's, with code between braces.
func (l *lexer) skipString(formatted bool) {
	quote := l.src[l.pos : l.pos+1]
	if (l.language == Python || l.language == Java) && l.peek(1) == quote[0] && l.peek(2) == quote[0] {
		quote = l.src[l.pos : l.pos+3]
	}
	l.pos += len(quote)
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c == '\\' && l.at("\\\r\n"):
			l.pos += 3
		case c == '\\' && (!formatted || l.peek(1) != '{'), formatted && l.at("{{"):
			l.advance(2)
		case c == quote[0] && l.at(quote):
			l.pos += len(quote)
			return
		case c == '\n' && len(quote) == 1 && l.language != Rust:
			l.broken = true
			return
		case c == '{' && formatted:
			if start := l.pos; !l.attempt(l.skipField) {
				l.pos = start + 1
			}
		default:
			l.pos++
		}
	}
	l.broken = true
}

// skipField passes {expression:format} in a Python f-string, whose expression may reuse the quote.
func (l *lexer) skipField() bool {
	open, inFormat, start, end := 0, false, l.pos, 0
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c == '{', !inFormat && (c == '(' || c == '['):
			open++
		case c == '}', !inFormat && (c == ')' || c == ']'):
			if open--; open == 0 {
				l.embedField(start, cmp.Or(end, l.pos), l.pos)
				l.pos++
				return true
			}
		case c == '#' && !inFormat:
			l.skipLine()
			continue
		case c == ':' && open == 1 && !inFormat:
			inFormat, end = true, l.pos
		case !inFormat && (c == '"' || c == '\''):
			l.skipString(l.src[l.pos-1]|0x20 == 'f')
			continue
		}
		l.pos++
	}
	return false
}

// embedField keeps the tokens of an f-string's expression, if it may call something.
func (l *lexer) embedField(brace, end, closer int) {
	if l.inField || !strings.Contains(l.src[brace:end], "(") {
		return
	}
	field := lexer{dialect: l.dialect, src: l.src[:end], pos: brace, retries: end - brace, inField: true}
	field.run(false)
	l.embedded = append(append(l.embedded, field.tokens...), lexeme{start: int32(closer), end: int32(closer + 1), kind: punctuation})
}

// attempt reads on a guess, and takes it back when it was wrong.
func (l *lexer) attempt(skip func() bool) bool {
	if l.retries < 0 || l.depth == maxNesting {
		return false
	}
	start, broken, embedded := l.pos, l.broken, len(l.embedded)
	l.depth++
	ok := skip()
	l.depth--
	if !ok {
		l.retries -= l.pos - start
		l.pos, l.broken, l.embedded = start, broken, l.embedded[:embedded]
	}
	return ok
}

func (l *lexer) skipCharOrLifetime() {
	_, size := utf8.DecodeRuneInString(l.src[l.pos+1:])
	if l.peek(1) == '\\' || l.peek(1+size) == '\'' {
		l.skipString(false)
		return
	}
	l.pos++
	l.skipWord()
}

// scanRaw reads what follows Rust's r: #"a raw string"# or a #name.
func (l *lexer) scanRaw() tokenKind {
	start := l.pos
	for l.at("#") {
		l.pos++
	}
	if !l.at(`"`) {
		l.skipWord()
		return word
	}
	closer := `"` + l.src[start:l.pos]
	if i := strings.Index(l.src[l.pos+1:], closer); i >= 0 {
		l.pos += 1 + i + len(closer)
	} else {
		l.pos, l.broken = len(l.src), true
	}
	return literal
}

func (l *lexer) skipTemplate() {
	for l.pos++; l.pos < len(l.src); {
		switch {
		case l.at("\\"):
			l.advance(2)
		case l.at("`"):
			l.pos++
			return
		case l.at("${"):
			l.pos++
			l.skipCode()
		default:
			l.pos++
		}
	}
	l.broken = true
}

// skipCode passes {code} inside a template or JSX.
func (l *lexer) skipCode() {
	l.pos++
	if l.depth == maxNesting {
		l.broken = true
		return
	}
	kept, brace := len(l.tokens), int32(l.pos-1)
	l.depth++
	l.run(true)
	l.depth--
	if l.src[l.pos-1] == '}' {
		l.embedded = append(append(l.embedded, l.tokens[kept:]...),
			lexeme{start: brace, end: brace + 1, kind: punctuation}, lexeme{start: int32(l.pos - 1), end: int32(l.pos), kind: punctuation})
	}
	l.tokens = l.tokens[:kept]
}

// expectsOperand tells /regexp/ from division, and <Element> from less-than.
func (l *lexer) expectsOperand(base int) bool {
	text := func(back int) string {
		if len(l.tokens)-back < base {
			return ""
		}
		t := l.tokens[len(l.tokens)-back]
		return l.src[t.start:t.end]
	}
	switch text(1) {
	case "":
		return true
	case "return", "typeof", "case", "in", "of", "else", "do", "void", "delete", "throw", "yield", "await", "default":
		return text(2) != "."
	case ")":
		return l.closesCondition(base)
	case "!": // a prefix, unless it is TypeScript's value!
		before := text(2)
		return before == "" || before == "return" || !isWordByte(before[0]) && before != ")" && before != "]"
	case "]", "++", "--", "<":
		return false
	}
	return l.tokens[len(l.tokens)-1].kind == punctuation
}

// closesCondition reports whether the last token ends `if (…)` or its like.
func (l *lexer) closesCondition(base int) bool {
	const reach = 200
	open := 0
	for i := len(l.tokens) - 1; i > max(base, len(l.tokens)-reach); i-- {
		switch l.src[l.tokens[i].start] {
		case ')':
			open++
		case '(':
			if open--; open == 0 {
				keyword := l.src[l.tokens[i-1].start:l.tokens[i-1].end]
				return keyword == "if" || keyword == "while" || keyword == "for"
			}
		}
	}
	return false
}

func (l *lexer) skipRegexp() bool {
	inClass := false
	for l.pos++; l.pos < len(l.src) && !l.at("\n"); l.advance(1) {
		switch l.src[l.pos] {
		case '\\':
			l.advance(1)
		case '[':
			inClass = true
		case ']':
			inClass = false
		case '/':
			if !inClass {
				l.pos++
				l.skipWord()
				return true
			}
		}
	}
	return false
}

// skipElement passes a JSX element. It fails on type parameters, as in <T>(x: T) => x,
// because JSX text may hold neither > nor }.
func (l *lexer) skipElement() bool {
	for open := 0; l.pos < len(l.src); {
		switch l.src[l.pos] {
		case '<':
			change, ok := l.skipTag()
			if open += change; !ok || open <= 0 {
				return ok && open == 0
			}
		case '{':
			l.skipCode()
		case '>', '}':
			return false
		default:
			l.pos++
		}
	}
	return false
}

// skipTag passes one JSX tag, and returns how it changes the number of open elements.
func (l *lexer) skipTag() (change int, ok bool) {
	l.pos++
	change = 1
	if l.at("/") {
		change = -1
		l.pos++
	} else if name := len(l.src) - len(strings.TrimLeftFunc(l.src[l.pos:], func(r rune) bool { return r == '.' || r < utf8.RuneSelf && isWordByte(byte(r)) })); name > l.pos {
		l.embedded = append(l.embedded, lexeme{start: int32(l.pos), end: int32(name), kind: element})
	}
	typeArguments := 0
	for l.skipTrivia(); l.pos < len(l.src); l.skipTrivia() {
		switch c := l.src[l.pos]; {
		case c == '<':
			typeArguments++
		case c == '>' && typeArguments > 0:
			typeArguments--
		case c == '>':
			l.pos++
			return change, true
		case l.at("/>"):
			l.pos += 2
			return 0, true
		case c == '{':
			l.skipCode()
			continue
		case c == '"' || c == '\'':
			length := strings.IndexByte(l.src[l.pos+1:], c)
			if length < 0 {
				l.pos = len(l.src)
				return 0, false
			}
			l.pos += 1 + length
		case !isWordByte(c) && typeArguments == 0 && !strings.ContainsRune("-.:=", rune(c)):
			return 0, false
		}
		l.pos++
	}
	return 0, false
}
