package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

// The limits on a document.
const (
	MaxSize  = 16 << 20
	MaxDepth = 128
)

// eagerSize is a variable for the tests' sake.
var eagerSize = 2 << 10

// SyntaxError is a document that cannot be read.
type SyntaxError struct {
	Line, Column int
	Reason       string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// Parse reads a document. One that holds only blanks and comments has no Root.
func Parse(data []byte) (*Document, error) {
	switch {
	case len(data) > MaxSize:
		return nil, &SyntaxError{1, 1, fmt.Sprintf("larger than the limit of %d MB", MaxSize>>20)}
	case textfile.IsUTF16(data):
		return nil, &SyntaxError{1, 1, "saved as UTF-16; save it as UTF-8"}
	}
	source, marked := strings.CutPrefix(string(data), textfile.BOM)
	p := &parser{source: source, line: 1, style: &style{newline: newlineOf(source), multiline: strings.ContainsAny(source, "\r\n")}}
	if err := p.blank(); err != nil {
		return nil, err
	}
	doc := &Document{marked: marked, style: p.style, after: source}
	if start := len(p.plain) - len(strings.TrimLeft(p.plain, blanks)); start < len(source) {
		root := gjson.Parse(p.plain)
		root.Raw, root.Index = strings.Trim(p.plain, blanks), start
		p.vet(root)
		doc.Root = p.value(root, "")
		doc.before, doc.after = source[:start], source[start+len(root.Raw):]
	}
	p.rejectStray(len(source)-len(doc.after), len(source))
	p.style.learn(doc.Root)
	if p.err != nil {
		return nil, p.err
	}
	return doc, nil
}

// parser blanks what is not strict JSON at equal offsets, lets gjson locate
// the values there, and cuts the source at those places.
type parser struct {
	source, plain string
	placeholders  map[int]bool
	style         *style
	line, counted int
	err           error
}

func (p *parser) blank() error {
	plain := []byte(p.source)
	for i, c := range plain {
		// A lone CR ends a line comment too.
		if c == '\r' && (i+1 == len(plain) || plain[i+1] != '\n') {
			plain[i] = '\n'
		}
	}
	// The line break closes a comment that ends the file.
	plain = jsonc.ToJSONInPlace(append(plain, '\n'))[:len(p.source)]
	if err := p.survey(plain); err != nil {
		return err
	}
	p.plain = string(plain)
	if strings.Trim(p.plain, blanks) == "" || gjson.Valid(p.plain) {
		return nil
	}
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(plain, new(json.RawMessage)))
	if !ok {
		return p.errorAt(0, "not valid JSON")
	}
	if strings.HasPrefix(syntax.Error(), "unexpected end") {
		return p.errorAt(len(strings.TrimRight(p.plain, blanks)), "the file ends too soon; a value, quote or bracket is missing")
	}
	return p.errorAt(int(syntax.Offset)-1, syntax.Error())
}

// survey checks the depth before anything recurses, and turns each unquoted
// placeholder into a number of the same length.
func (p *parser) survey(plain []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(plain); i++ {
		switch c := plain[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' && (bytes.HasPrefix(plain[i:], []byte("{env:")) || bytes.HasPrefix(plain[i:], []byte("{file:"))):
			length := bytes.IndexAny(plain[i:], "}\n") + 1
			if length == 0 || plain[i+length-1] != '}' {
				return p.errorAt(i, "this placeholder is never closed")
			}
			if p.placeholders == nil {
				p.placeholders = map[int]bool{}
			}
			p.placeholders[i] = true
			i += copy(plain[i:], bytes.Repeat([]byte("1"), length)) - 1
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return p.errorAt(i, fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth))
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

func (p *parser) value(value gjson.Result, indent string) *Node {
	n := scalar(value)
	n.line, n.style, n.indent = p.lineAt(value.Index), p.style, indent
	end := value.Index + len(value.Raw)
	if value.Type != gjson.JSON {
		n.literal = p.source[value.Index:end]
		if p.placeholders[value.Index] {
			n.kind = Placeholder
		}
		return n
	}
	n.kind, n.literal = Object, ""
	if value.IsArray() {
		n.kind = Array
	}
	if len(value.Raw) > eagerSize {
		n.unread = &unread{parser: *p, value: value}
	} else {
		p.fill(n, value)
	}
	return n
}

// unread is the text of a large container. Its items take some hundred bytes each, so they are made only when asked for.
type unread struct {
	parser parser
	value  gjson.Result
	once   sync.Once
	done   atomic.Bool
}

// list gives a container's items.
func (n *Node) list() []*Item {
	if u := n.unread; u != nil {
		u.once.Do(func() {
			u.parser.fill(n, u.value)
			u.done.Store(true)
		})
	}
	return n.items
}

func (n *Node) isUnread() bool { return n != nil && n.unread != nil && !n.unread.done.Load() }

func (p *parser) fill(n *Node, value gjson.Result) {
	cursor, end, indent := value.Index+1, value.Index+len(value.Raw), n.indent
	value.ForEach(func(key, child gjson.Result) bool {
		it, start := &Item{}, child.Index
		if n.kind == Object {
			it.key, it.quotedKey, start = key.Str, key.Raw, key.Index
			it.colon = p.source[start+len(key.Raw) : child.Index]
		}
		it.lead, it.line = p.between(n, cursor, start), p.lineAt(start)
		if own, ok := indentOf(it.lead); ok {
			indent = own
		}
		it.Value = p.value(child, indent)
		n.items, cursor = append(n.items, it), child.Index+len(child.Raw)
		return true
	})
	n.trailingComma = firstToken(p.source[cursor:end-1]) >= 0
	n.tail = p.between(n, cursor, end-1)
}

// between gives the previous item, or the opening bracket, its share of the
// text that follows it, and returns the rest.
func (p *parser) between(n *Node, from, to int) (rest string) {
	if len(n.items) == 0 {
		n.head, rest = splitLine(p.source[from:to])
		return rest
	}
	last := n.items[len(n.items)-1]
	if comma := firstToken(p.source[from:to]); comma >= 0 {
		last.gap = p.source[from : from+comma]
		from += comma + 1
	}
	last.trail, rest = splitLine(p.source[from:to])
	return rest
}

// vet lets one comma follow each item of a container, and none stand elsewhere.
func (p *parser) vet(value gjson.Result) {
	if value.Type != gjson.JSON {
		return
	}
	cursor := value.Index + 1
	gapTo := func(end int) {
		if cursor > value.Index+1 {
			cursor += firstToken(p.source[cursor:end]) + 1
		}
		p.rejectStray(cursor, end)
	}
	value.ForEach(func(key, child gjson.Result) bool {
		if key.Type == gjson.String {
			gapTo(key.Index)
		} else {
			gapTo(child.Index)
		}
		p.vet(child)
		cursor = child.Index + len(child.Raw)
		return true
	})
	if end := value.Index + len(value.Raw) - 1; firstToken(p.source[cursor:end]) >= 0 {
		gapTo(end)
	}
}

// rejectStray catches what blanking lets through and the hosts do not, such as {,}.
func (p *parser) rejectStray(from, to int) {
	if at := firstToken(p.source[from:to]); at >= 0 && p.err == nil {
		p.err = p.errorAt(from+at, fmt.Sprintf("unexpected %q", p.source[from+at]))
	}
}

// lineAt must be asked in rising order.
func (p *parser) lineAt(offset int) int {
	p.line += strings.Count(p.source[p.counted:offset], p.style.lineEnd())
	p.counted = offset
	return p.line
}

func (p *parser) errorAt(offset int, reason string) error {
	before := p.source[:max(offset, 0)]
	column := utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:]) + 1
	return &SyntaxError{strings.Count(before, p.style.lineEnd()) + 1, column, reason}
}
