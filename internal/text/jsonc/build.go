package jsonc

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// NewString is a string value.
func NewString(text string) *Node { return &Node{kind: String, text: text, literal: quote(text)} }

// NewBool is true or false.
func NewBool(value bool) *Node { return &Node{kind: Bool, literal: strconv.FormatBool(value)} }

// NewObject is an object that takes a line for each member once it is in a document.
func NewObject(members ...*Item) *Node { return &Node{kind: Object, items: members} }

// NewArray is an array that takes a line for each element once it is in a document.
func NewArray(values ...*Node) *Node {
	array := &Node{kind: Array}
	for _, value := range values {
		array.items = append(array.items, Element(value))
	}
	return array
}

// NewStrings is an array of strings on one line.
func NewStrings(texts ...string) *Node {
	array := NewArray().Inline()
	for _, text := range texts {
		array.items = append(array.items, Element(NewString(text)))
	}
	return array
}

// FromJSON is a new value from valid, strict JSON, such as sjson builds.
// An array of scalars stays on one line.
func FromJSON(raw string) *Node { return fromResult(gjson.Parse(raw)) }

func fromResult(value gjson.Result) *Node {
	if value.Type != gjson.JSON {
		return scalar(value)
	}
	container := NewObject()
	if value.IsArray() {
		container = NewArray().Inline()
	}
	value.ForEach(func(key, child gjson.Result) bool {
		item := Element(fromResult(child))
		if container.kind == Object {
			item.Rename(key.Str)
		}
		container.inline = container.inline && child.Type != gjson.JSON
		container.items = append(container.items, item)
		return true
	})
	return container
}

func scalar(value gjson.Result) *Node {
	n := &Node{literal: value.Raw}
	switch value.Type {
	case gjson.String:
		n.kind, n.text = String, value.Str
	case gjson.Number:
		n.kind = Number
	case gjson.True, gjson.False:
		n.kind = Bool
	default:
		n.kind = Null
	}
	return n
}

// Inline makes a new container take a single line.
func (n *Node) Inline() *Node {
	n.inline = true
	return n
}

// At gives a new value the line of another format's file that it was read from.
func (n *Node) At(line int) *Node {
	n.line = line
	return n
}

// Member is a new item for an object.
func Member(key string, value *Node) *Item {
	return &Item{key: key, quotedKey: quote(key), Value: value}
}

// Element is a new item for an array.
func Element(value *Node) *Item { return &Item{Value: value, line: value.line} }

// At gives a new item the line of another format's file that it was read from.
func (it *Item) At(line int) *Item {
	it.line = line
	return it
}

// quote leaves <, > and & as people write them.
func quote(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r >= utf8.RuneSelf }) {
		return `"` + text + `"`
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
