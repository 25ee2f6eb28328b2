package jsonc

import (
	"errors"
	"slices"
	"strings"
)

// Insert puts a new or detached item at a position, laid out like its neighbours.
func (n *Node) Insert(index int, it *Item) {
	if n.list(); n.style != nil {
		it.place(n, n.leadFor(index, it))
	}
	n.items = slices.Insert(n.items, index, it)
}

// Append inserts at the end.
func (n *Node) Append(it *Item) { n.Insert(n.Len(), it) }

func (n *Node) leadFor(index int, it *Item) string {
	ownLine := n.style.newline + n.indent + n.style.unit
	if len(n.items) == 0 {
		if _, broken := indentOf(n.tail); !broken {
			n.head, n.tail = n.head+throughComments(n.tail), n.style.newline+n.indent
		}
		return ownLine
	}
	for _, neighbour := range []*Item{n.items[max(index-1, 0)], n.items[0], n.items[len(n.items)-1]} {
		if indent, ok := indentOf(neighbour.lead); ok {
			return n.style.newline + indent
		}
	}
	nested := it.Value.isContainer() && !it.Value.inline
	if nested || n.kind == Array && it.Value.kind == Object || len(it.Comments()) > 0 {
		return ownLine
	}
	if index == 0 && n.items[0].lead == "" {
		return ""
	}
	return " "
}

// Set replaces the value of a key, or appends the key.
func (n *Node) Set(key string, value *Node) {
	if it := n.Member(key); it != nil {
		n.Replace(it, value)
	} else {
		n.Append(Member(key, value))
	}
}

// Replace gives an item of n another value. Comments inside the old one are the caller's to keep.
func (n *Node) Replace(it *Item, value *Node) {
	if n.style != nil {
		value.layOut(n.style, it.Value.indent)
	}
	it.Value = value
}

// Rename changes a member's key and nothing else.
func (it *Item) Rename(key string) { it.key, it.quotedKey = key, quote(key) }

// Detach takes an item out along with its comments, to be inserted elsewhere.
func (n *Node) Detach(it *Item) *Item {
	index := n.Index(it)
	n.items = slices.Delete(n.items, index, index+1)
	return it
}

// Splice puts the items of a detached container into n at a position,
// between the comments that stood at the container's two ends.
func (n *Node) Splice(index int, container *Item) {
	inner := container.Value
	n.list()
	inner.list()
	n.commentBefore(index, commentsIn(inner.tail, container.gap, container.trail))
	for i, it := range inner.items {
		n.Insert(index+i, it)
	}
	n.commentBefore(index, commentsIn(container.lead, container.colon, inner.head))
}

func (n *Node) commentBefore(index int, comments []string) {
	if len(comments) == 0 {
		return
	}
	s := n.style.orDefault()
	space, indent := &n.tail, n.indent+s.unit
	if index < len(n.items) {
		space = &n.items[index].lead
		if own, ok := indentOf(*space); ok {
			indent = own
		}
	} else if *space == "" {
		*space = s.newline + n.indent
	}
	*space = withComments(s.newline+indent+strings.Join(comments, s.newline+indent), *space)
}

// Remove takes an item out and leaves its comments where it stood.
func (n *Node) Remove(it *Item) {
	index := n.Index(it)
	n.items = slices.Delete(n.items, index, index+1)
	remains, next := n.remains(it), &n.tail
	if index < len(n.items) {
		next = &n.items[index].lead
	}
	*next = withComments(remains, *next)
}

// Delete removes every member with that key, leaving its comments.
func (n *Node) Delete(key string) {
	for it := n.Member(key); it != nil; it = n.Member(key) {
		n.Remove(it)
	}
}

// Closing is the blank text before the closing bracket of an empty container
// on one line, which Insert replaces by a line break; ok is false for any other node.
func (n *Node) Closing() (text string, ok bool) {
	n.list()
	_, broken := indentOf(n.tail)
	return n.tail[len(throughComments(n.tail)):], n.isContainer() && len(n.items) == 0 && !broken
}

// Reclose undoes what Insert did to a container of which Closing gave that text.
func (n *Node) Reclose(closing string) {
	if n.Len() == 0 && throughComments(n.tail) == "" && strings.Trim(closing, " \t") == "" {
		n.tail = closing
	}
}

// Source is an item's exact text, comments included, from which Reinsert makes it again.
func (it *Item) Source() string {
	w := &writer{newline: it.Value.style.orDefault().newline}
	w.item(it, true)
	return w.out.String()
}

// Reinsert puts a removed item back from its Source, taking up the comments that it left.
func (n *Node) Reinsert(index int, source string) (*Item, error) {
	open, closing := n.brackets()
	// A checkout on another system may have changed the file's line ends.
	if n.style.multiline && newlineOf(source) != n.style.newline {
		source = strings.ReplaceAll(source, newlineOf(source), n.style.newline)
	}
	doc, err := Parse([]byte(open + source + n.style.newline + closing))
	if err != nil {
		return nil, err
	}
	if doc.Root.Len() != 1 {
		return nil, errors.New("not exactly one item")
	}
	it := doc.Root.list()[0]
	it.lead = doc.Root.head + it.lead
	it.forgetLines()
	it.Value.shift(n.style, "", "")
	if _, ownLine := indentOf(it.lead); !ownLine {
		it.Value.indent = n.indent
	}
	n.list()
	n.takeUp(n.remains(it))
	n.items = slices.Insert(n.items, index, it)
	return it, nil
}

func (it *Item) forgetLines() {
	it.line, it.Value.line = 0, 0
	for _, child := range it.Value.list() {
		child.forgetLines()
	}
}

// takeUp removes comments that Remove left. Parsing since then may have given
// the start of them to the line before.
func (n *Node) takeUp(remains string) {
	if remains == "" {
		return
	}
	before := &n.head
	for i := 0; i <= len(n.items); i++ {
		after := &n.tail
		if i < len(n.items) {
			after = &n.items[i].lead
		}
		if left, right, found := strings.Cut(*before+*after, remains); found {
			*before, *after = splitLine(left + right)
			return
		}
		if i < len(n.items) {
			before = &n.items[i].trail
		}
	}
}
