package jsonc

import "strings"

// style is how a document is laid out, so that what is added looks like the rest.
type style struct {
	newline   string
	multiline bool
	unit      string // one level of indentation
}

func newlineOf(source string) string {
	switch at := strings.IndexByte(source, '\n'); {
	case at > 0 && source[at-1] == '\r':
		return "\r\n"
	case at < 0 && strings.Contains(source, "\r"):
		return "\r"
	}
	return "\n"
}

func (s *style) lineEnd() string { return s.newline[len(s.newline)-1:] }

func (s *style) orDefault() *style {
	if s == nil {
		return &style{newline: "\n", unit: "  "}
	}
	return s
}

// learn takes the indentation that most of the root's members have.
func (s *style) learn(root *Node) {
	s.unit = "  "
	votes := map[string]int{}
	for _, it := range root.Items() {
		if indent, ok := indentOf(it.lead); ok && indent != "" {
			if votes[indent]++; votes[indent] > votes[s.unit] {
				s.unit = indent
			}
		}
	}
}

// layOut lays out a new value, or shifts a moved one, for a line with that indentation.
func (n *Node) layOut(s *style, indent string) {
	if n.style != nil {
		n.shift(s, n.indent, indent)
		return
	}
	n.style, n.indent = s, indent
	for i, it := range n.items {
		if !n.inline || len(it.Comments()) > 0 {
			it.place(n, s.newline+indent+s.unit)
			n.tail = s.newline + indent
			continue
		}
		it.Value.inline = true
		if i == 0 && n.kind == Array {
			it.place(n, "")
		} else {
			it.place(n, " ")
		}
		if n.kind == Object && n.tail == "" {
			n.tail = " "
		}
	}
}

// place gives an item that is new to n the given lead, after its own comments.
func (it *Item) place(n *Node, lead string) {
	indent, ownLine := indentOf(lead)
	if !ownLine {
		indent = n.indent
	}
	if n.kind == Array {
		n.Annotate(it, commentsIn(it.colon)...)
	}
	if comments := throughComments(it.lead); ownLine && (comments != "" || strings.Count(it.lead, "\n") > 1) {
		lead = reindent(it.lead, it.Value.indent, indent)
		if !isBreak(lead[0]) {
			lead = n.style.newline + indent + strings.TrimLeft(lead, blanks)
		}
	} else if comments != "" {
		lead = it.lead
	}
	it.lead = lead
	switch {
	case n.kind == Array:
		it.key, it.quotedKey, it.colon = "", "", ""
	case it.colon == "":
		it.quotedKey, it.colon = quote(it.key), ": "
	}
	it.Value.layOut(n.style, indent)
}

func (n *Node) shift(s *style, from, to string) {
	n.style = s
	if from == to {
		return
	}
	n.list()
	n.indent, n.tail = to+strings.TrimPrefix(n.indent, from), reindent(n.tail, from, to)
	for _, it := range n.items {
		it.lead = reindent(it.lead, from, to)
		it.Value.shift(s, from, to)
	}
}

// reindent moves the lines of text, but not the inside of a block comment.
func reindent(text, from, to string) string {
	var out strings.Builder
	for {
		at := scan(text, func(c byte) bool { return c == '\n' }, nil)
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at+1])
		text = text[at+1:]
		if rest, ok := strings.CutPrefix(text, from); ok && (text == "" || !isBreak(text[0])) {
			out.WriteString(to)
			text = rest
		}
	}
}

// Unfold gives a line to each item of the one-line containers into which an edit
// has put something of several lines. It reports whether it did so with n.
func (n *Node) Unfold() (unfolded bool) {
	_, broken := indentOf(n.tail)
	for _, it := range n.items {
		_, ownLine := indentOf(it.lead)
		_, tall := indentOf(it.Value.tail)
		grown := it.Value.Unfold() || tall && it.Value.line == 0 || ownLine && it.line == 0
		unfolded = unfolded || grown && !broken
	}
	if unfolded {
		for _, it := range n.items {
			it.place(n, n.style.newline+n.indent+n.style.unit)
		}
		n.tail = throughComments(n.tail) + n.style.newline + n.indent
	}
	return unfolded
}
