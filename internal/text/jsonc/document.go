package jsonc

import (
	"strings"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Document is a parsed file.
type Document struct {
	Root *Node // nil when the file holds no value

	marked        bool // by a byte-order mark
	before, after string
	style         *style
}

// SetRoot gives a document without a value its root, or with nil takes that away again.
func (d *Document) SetRoot(root *Node) {
	if root == nil {
		d.after = strings.TrimPrefix(d.after, d.style.newline)
	} else {
		root.layOut(d.style, "")
		d.after = d.style.newline + d.after
	}
	d.Root = root
}

// Bytes is the document as it now stands.
func (d *Document) Bytes() []byte {
	w := &writer{newline: d.style.newline}
	if d.marked {
		w.token(textfile.BOM)
	}
	w.space(d.before)
	if d.Root != nil {
		w.node(d.Root)
	}
	w.space(d.after)
	return append([]byte{}, w.out.String()...)
}

// Relined maps the line on which each item was parsed to the line on which it now stands.
func (d *Document) Relined() map[int]int {
	lines := map[int]int{}
	var walk func(was, now *Node)
	walk = func(was, now *Node) {
		if was.isUnread() {
			return // no finding has a line in it
		}
		for i, it := range was.Items() {
			if _, seen := lines[it.line]; !seen && it.line > 0 {
				lines[it.line] = now.list()[i].line
			}
			walk(it.Value, now.list()[i].Value)
		}
	}
	if now, err := Parse(d.Bytes()); err == nil {
		walk(d.Root, now.Root)
	}
	return lines
}

// writer makes sure that no edit leaves a value on the line of a // comment.
type writer struct {
	out       strings.Builder
	newline   string
	inComment bool
}

func (w *writer) token(text string) {
	if text == "" {
		return
	}
	if w.inComment && !isBreak(text[0]) {
		w.out.WriteString(w.newline)
	}
	w.inComment = false
	w.out.WriteString(text)
}

func (w *writer) space(text string) {
	w.token(text)
	w.inComment = w.inComment || endsInLineComment(text)
}

func (w *writer) node(n *Node) {
	if !n.isContainer() {
		w.token(n.literal)
		return
	}
	if u := n.unread; n.isUnread() {
		w.token(u.parser.source[u.value.Index:][:len(u.value.Raw)])
		return
	}
	open, closing := n.brackets()
	w.token(open)
	w.space(n.head)
	for i, it := range n.items {
		w.item(it, i < len(n.items)-1 || n.trailingComma)
	}
	w.space(n.tail)
	w.token(closing)
}

func (w *writer) item(it *Item, comma bool) {
	w.space(it.lead)
	w.token(it.quotedKey)
	w.token(it.colon)
	w.node(it.Value)
	w.space(it.gap)
	if comma {
		w.token(",")
	}
	w.space(it.trail)
}
