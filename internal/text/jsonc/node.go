// Package jsonc edits JSON with comments in place. A Document keeps every byte
// that it was parsed from, so whatever an edit does not name is written back
// unchanged, and removing what was inserted gives the original bytes.
package jsonc

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind is the type of a value.
type Kind int

// Absent is the kind of a nil Node. A Placeholder is an unquoted {env:NAME}
// or {file:PATH}, which OpenCode replaces before it parses.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
	Placeholder
)

// Node is one value. Methods that only read are safe on a nil Node.
type Node struct {
	kind    Kind
	literal string // of a scalar, as written
	text    string // of a string, decoded
	line    int

	unread        *unread
	items         []*Item // use list, which fills them
	head          string  // comments on the line of the opening bracket
	tail          string  // what precedes the closing bracket
	trailingComma bool

	style  *style // nil until the node is part of a document
	indent string // of the line on which the node starts
	inline bool   // a new container that wants a single line
}

// Item is an object's member or an array's element, with the comments that belong to it.
type Item struct {
	Value *Node

	key, quotedKey string
	line           int
	lead           string // line break, comments and indentation before it
	colon          string
	gap            string // between the value and its comma
	trail          string // a comment on the rest of its line
}

// Key is a member's name; "" for an element.
func (it *Item) Key() string { return it.key }

// Line is where the item stood when it was parsed; 0 for a new one.
func (it *Item) Line() int { return it.line }

// Kind is the value's type.
func (n *Node) Kind() Kind {
	if n == nil {
		return Absent
	}
	return n.kind
}

// Line is where the value stood when it was parsed; 0 for a new one.
func (n *Node) Line() int {
	if n == nil {
		return 0
	}
	return n.line
}

// Text is a string's content, and "" for any other value.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Is reports whether n is the given boolean.
func (n *Node) Is(value bool) bool {
	return n.Kind() == Bool && (n.literal == "true") == value
}

// Float is a number's value, and 0 for any other value.
func (n *Node) Float() float64 {
	if n.Kind() != Number {
		return 0
	}
	return gjson.Parse(n.literal).Num
}

// Strings is an array's content, and whether n is an array of strings only.
func (n *Node) Strings() ([]string, bool) {
	if n.Kind() != Array {
		return nil, false
	}
	texts := make([]string, len(n.list()))
	for i, it := range n.list() {
		if it.Value.kind != String {
			return nil, false
		}
		texts[i] = it.Value.text
	}
	return texts, true
}

// Len counts a container's items.
func (n *Node) Len() int {
	if n == nil {
		return 0
	}
	return len(n.list())
}

// Items are a container's items as written, repeated keys included.
// The slice is a copy, so the container may be edited while ranging over it.
func (n *Node) Items() []*Item {
	if n == nil {
		return nil
	}
	return slices.Clone(n.list())
}

// Members are an object's members as JavaScript reads them: a repeated key
// has its last value, at the place of its first.
func (n *Node) Members() []*Item {
	if n.Kind() != Object {
		return nil
	}
	if items := n.list(); len(items) < 2 {
		return slices.Clone(items)
	}
	members := make([]*Item, 0, len(n.list()))
	places := make(map[string]int, len(n.list()))
	for _, it := range n.list() {
		if place, seen := places[it.key]; seen {
			members[place] = it
			continue
		}
		places[it.key] = len(members)
		members = append(members, it)
	}
	return members
}

// Member is the last member with that key, or nil.
func (n *Node) Member(key string) *Item {
	if n.Kind() == Object {
		for _, it := range slices.Backward(n.list()) {
			if it.key == key {
				return it
			}
		}
	}
	return nil
}

// Get follows keys, compared literally, and returns nil where one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		member := n.Member(key)
		if member == nil {
			return nil
		}
		n = member.Value
	}
	return n
}

// Index is the item's position, or -1.
func (n *Node) Index(it *Item) int { return slices.Index(n.list(), it) }

// JSON is the value as compact, strict JSON; a placeholder becomes a string.
func (n *Node) JSON() string {
	var out strings.Builder
	n.writeCompact(&out)
	return out.String()
}

func (n *Node) writeCompact(out *strings.Builder) {
	switch n.Kind() {
	case Absent:
	case String:
		out.WriteString(quote(n.text))
	case Placeholder:
		out.WriteString(quote(n.literal))
	case Array, Object:
		open, closing := n.brackets()
		out.WriteString(open)
		for i, it := range n.list() {
			if i > 0 {
				out.WriteByte(',')
			}
			if n.kind == Object {
				out.WriteString(quote(it.key) + ":")
			}
			it.Value.writeCompact(out)
		}
		out.WriteString(closing)
	default:
		out.WriteString(n.literal)
	}
}

func (n *Node) isContainer() bool { return n.kind == Array || n.kind == Object }

func (n *Node) brackets() (open, closing string) {
	if n.kind == Array {
		return "[", "]"
	}
	return "{", "}"
}

// Clone is a deep copy, comments and layout included.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	if clone.unread = nil; n.isUnread() {
		clone.unread = &unread{parser: n.unread.parser, value: n.unread.value}
		return &clone
	}
	clone.items = make([]*Item, len(n.items))
	for i, it := range n.items {
		item := *it
		item.Value = it.Value.Clone()
		clone.items[i] = &item
	}
	return &clone
}
