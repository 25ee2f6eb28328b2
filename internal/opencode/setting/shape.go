// Package setting is the one table of what the hosts take in a config, an agent, a command or a skill,
// and of what each does with the rest. Rules are not in it: package opencode reads those.
package setting

import (
	"math"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Shape is what a value must be.
type Shape struct {
	kind  jsonc.Kind // Absent takes any value
	want  string
	valid func(*jsonc.Node) bool
	words []string

	fields []field
	// others is the shape of a list's items, and of an object's members that are no field. Without it they are unknown.
	others *Shape
	// slips are keys of other tools, or of the other form, with what to write in their place.
	slips map[string]string
	// open lets unknown keys pass unless they look like a known one: they go to the provider, or are another tool's.
	open bool
	// whole says that a host which skips a bad value skips all of this with it.
	whole bool

	either []*Shape
	// pick chooses by the value itself, and says whether OpenCode 1 then only skips a bad one.
	pick func(*jsonc.Node) (_ *Shape, lenient bool)
}

type field struct {
	key   string
	shape *Shape
	trait trait
}

type trait int

const (
	plain    trait = 0
	required trait = 1 << iota
	// newer is OpenCode 2's key, which OpenCode 1 converts; it skips a bad value there, and starts.
	newer
	onlyV2
	onlyV1
	// moved is ignored by OpenCode 2 at this place, and has another there.
	moved
	// quiet is of no consequence on the host that ignores it.
	quiet
	// afterModel counts for OpenCode 2 only beside a model.
	afterModel
)

var (
	anything = &Shape{}
	text     = &Shape{kind: jsonc.String, want: "text"}
	boolean  = &Shape{kind: jsonc.Bool, want: "true or false"}
	number   = &Shape{kind: jsonc.Number, want: "a number"}
	positive = &Shape{kind: jsonc.Number, want: "a whole number above 0", valid: func(n *jsonc.Node) bool { return isWhole(n) && n.Float() > 0 }}
	count    = &Shape{kind: jsonc.Number, want: "a whole number, 0 or more", valid: func(n *jsonc.Node) bool { return isWhole(n) && n.Float() >= 0 }}
	off      = &Shape{kind: jsonc.Bool, want: "false", valid: func(n *jsonc.Node) bool { return n.Is(false) }}
)

func isWhole(n *jsonc.Node) bool { return n.Float() == math.Trunc(n.Float()) }

func oneOf(words ...string) *Shape {
	return &Shape{kind: jsonc.String, want: or(words), words: words, valid: func(n *jsonc.Node) bool { return slices.Contains(words, n.Text()) }}
}

func or(words []string) string { return strings.Replace(phrase.List(words), " and ", " or ", 1) }

func listOf(item *Shape) *Shape { return &Shape{kind: jsonc.Array, want: "a list", others: item} }
func mapOf(value *Shape) *Shape { return &Shape{kind: jsonc.Object, want: "an object", others: value} }

func object(fields ...field) *Shape {
	return &Shape{kind: jsonc.Object, want: "an object", fields: fields}
}

// either takes the first of the shapes that is of the value's kind.
func either(shapes ...*Shape) *Shape {
	var wants []string
	for _, shape := range shapes {
		wants = append(wants, shape.want)
	}
	return &Shape{want: strings.Join(wants, ", or "), either: shapes}
}

// keys gives each of the keys, which are apart by spaces, the same shape.
func keys(names string, shape *Shape, traits ...trait) (fields []field) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, field{name, shape, append(traits, plain)[0]})
	}
	return fields
}

func of(groups ...[]field) *Shape { return object(slices.Concat(groups...)...) }

func (s *Shape) opened() *Shape  { s.open = true; return s }
func (s *Shape) asWhole() *Shape { s.whole = true; return s }

func (s *Shape) with(slips map[string]string) *Shape { s.slips = slips; return s }

func (s *Shape) keys() (names []string) {
	for _, f := range s.fields {
		names = append(names, f.key)
	}
	return names
}
