package jsonc

import "strings"

const blanks = " \t\r\n"

// commentAt is the length of the comment that text starts with, or 0.
func commentAt(text string) int {
	switch {
	case strings.HasPrefix(text, "//"):
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case strings.HasPrefix(text, "/*"):
		if end := strings.Index(text[2:], "*/"); end >= 0 {
			return end + 4
		}
	}
	return 0
}

// scan calls visit for each comment, and returns the offset of the first
// byte outside one for which stop is true, or -1.
func scan(text string, stop func(byte) bool, visit func(start, end int)) int {
	for i := 0; i < len(text); i++ {
		if length := commentAt(text[i:]); length > 0 {
			if visit != nil {
				visit(i, i+length)
			}
			i += length - 1
		} else if stop != nil && stop(text[i]) {
			return i
		}
	}
	return -1
}

func firstToken(text string) int {
	return scan(text, func(c byte) bool { return strings.IndexByte(blanks, c) < 0 }, nil)
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

// splitLine cuts at the first line break. With none, the text belongs to what follows.
func splitLine(text string) (sameLine, rest string) {
	cut := max(scan(text, isBreak, nil), 0)
	return text[:cut], text[cut:]
}

// indentOf is the indentation that lead ends with, if it starts a line.
func indentOf(lead string) (string, bool) {
	if scan(lead, isBreak, nil) < 0 {
		return "", false
	}
	line := lead[strings.LastIndexAny(lead, "\r\n")+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))], true
}

// throughComments is text up to the end of its last comment.
func throughComments(text string) string {
	last := 0
	scan(text, nil, func(_, end int) { last = end })
	return text[:last]
}

func endsInLineComment(text string) (open bool) {
	scan(text, nil, func(start, end int) { open = end == len(text) && text[start+1] == '/' })
	return open
}

func commentsIn(texts ...string) (found []string) {
	for _, text := range texts {
		scan(text, nil, func(start, end int) { found = append(found, text[start:end]) })
	}
	return found
}

// Comments are all the comments inside a value, in order.
func (n *Node) Comments() []string {
	if n == nil {
		return nil
	}
	items := n.list()
	found := commentsIn(n.head)
	for _, it := range items {
		found = append(found, it.Comments()...)
	}
	return append(found, commentsIn(n.tail)...)
}

// Comments are those around and inside an item, in order.
func (it *Item) Comments() []string {
	found := append(commentsIn(it.lead, it.colon), it.Value.Comments()...)
	return append(found, commentsIn(it.gap, it.trail)...)
}

// Comments are all the comments of a document, in order.
func (d *Document) Comments() []string {
	found := append(commentsIn(d.before), d.Root.Comments()...)
	return append(found, commentsIn(d.after)...)
}

// Annotate puts comments, as Comments returns them, on lines above an item of n.
func (n *Node) Annotate(it *Item, comments ...string) {
	if len(comments) == 0 {
		return
	}
	line := n.style.orDefault().newline + it.Value.indent
	it.lead = throughComments(it.lead) + line + strings.Join(comments, line) + line
}

// withComments puts comments at the start of space, but never a // comment before another on its line.
func withComments(comments, space string) string {
	line := space
	if end := scan(space, isBreak, nil); end >= 0 {
		line = space[:end]
	}
	if !endsInLineComment(comments) {
		line = ""
	}
	first := throughComments(line)
	return first + comments + space[len(first):]
}

// remains is what stays in n when the item is removed: its comments.
func (n *Node) remains(it *Item) string {
	newline := n.style.orDefault().newline
	text := throughComments(it.lead)
	indent, ownLine := indentOf(it.lead)
	// The line break that ends an earlier item's remains is not this item's to take away.
	if gap := it.lead[len(text):]; endsInLineComment(text) && (len(indent) < 2 && indent != "\t" || strings.HasPrefix(gap, newline+newline)) {
		text += newline
	}
	if !ownLine {
		indent = n.indent
	}
	for _, comment := range it.Comments()[len(commentsIn(it.lead)):] {
		text += newline + indent + comment
	}
	if !ownLine && endsInLineComment(text) {
		text += newline
	}
	return text
}
