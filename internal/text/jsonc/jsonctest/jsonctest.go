// Package jsonctest generates JSONC as people write it, for property tests.
package jsonctest

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Check runs a property with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, property)
}

// Object is a list of members, in which a key may repeat.
type Object []Member

// Member has a Value that is an Object, an Array, or a string of raw JSON.
type Member struct {
	Key   string
	Value any
}

// Array holds the same kinds of value.
type Array []any

// AnyObject has odd and repeated keys, and is nested up to depth.
func AnyObject(t *rapid.T, depth int) Object {
	var object Object
	for range rapid.IntRange(0, 4).Draw(t, "members") {
		key := rapid.SampledFrom([]string{"a", "b", "x_*", "gpt-4.1", "3", "//", "é", `q"`}).Draw(t, "key")
		var value any = rapid.SampledFrom([]string{`1.0`, `"/* no */"`, `null`, `[1, "}"]`, `"\u0026"`}).Draw(t, "scalar")
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			value = AnyObject(t, depth-1)
		}
		object = append(object, Member{key, value})
	}
	return object
}

// Document writes root with a drawn byte-order mark, line end, indentation, comments and commas.
func Document(t *rapid.T, root Object) string {
	w := &writer{
		t:       t,
		newline: rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"),
		unit:    rapid.SampledFrom([]string{"  ", "    ", "\t"}).Draw(t, "unit"),
	}
	w.WriteString(rapid.SampledFrom([]string{"", "\ufeff", "// head" + w.newline}).Draw(t, "start"))
	w.value(root, "")
	w.WriteString(rapid.SampledFrom([]string{w.newline, "", w.newline + "// end"}).Draw(t, "end"))
	return w.String()
}

type writer struct {
	strings.Builder
	t             *rapid.T
	newline, unit string
	comments      int
}

func (w *writer) sometimes(what string) bool { return rapid.IntRange(0, 4).Draw(w.t, what) == 4 }

func (w *writer) comment(format string) {
	if w.sometimes("comment") {
		w.comments++
		fmt.Fprintf(w, format, w.comments)
	}
}

func (w *writer) value(value any, indent string) {
	switch value := value.(type) {
	case string:
		w.WriteString(value)
	case Array:
		w.container("[", "]", len(value), indent, func(i int, indent string) { w.value(value[i], indent) })
	case Object:
		w.container("{", "}", len(value), indent, func(i int, indent string) {
			w.WriteString(strconv.Quote(value[i].Key) + ": ")
			w.value(value[i].Value, indent)
		})
	}
}

func (w *writer) container(open, closing string, count int, indent string, item func(int, string)) {
	w.WriteString(open)
	inline, trailingComma := w.sometimes("inline"), w.sometimes("trailing comma")
	for i := range count {
		if inline {
			w.comment(" /* c%d */")
			w.WriteString(" ")
			item(i, indent)
		} else {
			w.comment(` // c%d "}`)
			w.comment(w.newline + indent + w.unit + "// c%d {")
			w.WriteString(w.newline + indent + w.unit)
			item(i, indent+w.unit)
		}
		if i < count-1 || trailingComma {
			w.WriteString(",")
		}
	}
	if inline {
		w.comment(" /* c%d */ ")
	} else if count > 0 || w.sometimes("open") {
		w.comment(" // c%d")
		w.comment(w.newline + indent + w.unit + "/* c%d */")
		w.WriteString(w.newline + indent)
	}
	w.WriteString(closing)
}
