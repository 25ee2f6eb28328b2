package setting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Cause is why a setting does not do what it says.
type Cause int

// The causes.
const (
	Wrong   Cause = iota // a value of the wrong type or range, or an object that lacks a key
	Unknown              // a key that no host has
	Ignored              // a key that only the other host has
)

// Fault is a setting that a host does not take.
type Fault struct {
	Cause Cause
	Path  []string
	Line  int
	// Why says what is wrong, to follow the path: "must be text".
	Why string
	// Meant is the key to write for an unknown one, if that is plain.
	Meant string
	// Stops says that the host does not start. Otherwise it skips the setting at Path[:Skips].
	Stops bool
	Skips int
	// Passed says that an unknown key lies among those that are handed on.
	Passed bool
}

// Name is the path with dots.
func (f Fault) Name() string { return dotted(f.Path) }

// Key is the last of the path.
func (f Fault) Key() string { return f.Path[len(f.Path)-1] }

// Skipped names what the host skips with a wrong value; "" when that is the value alone.
func (f Fault) Skipped() string {
	if f.Skips == len(f.Path) {
		return ""
	}
	return cmp.Or(dotted(f.Path[:f.Skips]), "the file")
}

func dotted(path []string) string { return strings.ReplaceAll(strings.Join(path, "."), ".[", "[") }

// Check holds a value against a shape, as one host does.
func Check(host permissions.Host, shape *Shape, value *jsonc.Node) []Fault {
	c := &checker{host: host}
	c.value(shape, value, position{line: value.Line(), whole: -1, stops: host == permissions.V1})
	return c.found
}

type checker struct {
	host  permissions.Host
	found []Fault
}

type position struct {
	path  []string
	line  int
	whole int // the length of the path of what is skipped whole; -1 for nothing
	stops bool
}

func (at position) below(key string, line int) position {
	at.path, at.line = append(at.path, key), line
	return at
}

func (c *checker) report(at position, f Fault) {
	if f.Path, f.Line, f.Skips = slices.Clone(at.path), at.line, at.whole; at.whole < 0 {
		f.Skips = len(at.path)
	}
	f.Stops = at.stops && f.Cause == Wrong
	c.found = append(c.found, f)
}

func (c *checker) value(shape *Shape, value *jsonc.Node, at position) {
	if shape.whole && at.whole < 0 {
		at.whole = len(at.path)
	}
	switch {
	case value.Kind() == jsonc.Placeholder || value.Kind() == jsonc.Absent:
	case shape.pick != nil:
		picked, lenient := shape.pick(value)
		at.stops = at.stops && !lenient
		c.value(picked, value, at)
	case shape.either != nil:
		if i := slices.IndexFunc(shape.either, func(s *Shape) bool { return s.takes(value.Kind()) }); i >= 0 && shape.either[i].fits(value) {
			c.value(shape.either[i], value, at)
		} else {
			c.report(at, Fault{Why: "must be " + shape.want})
		}
	case !shape.takes(value.Kind()) || !shape.fits(value):
		c.report(at, Fault{Why: "must be " + shape.want + suggest.Hint(value.Text(), shape.words)})
	case shape.kind == jsonc.Object:
		c.object(shape, value, at)
	case shape.kind == jsonc.Array && shape.others != anything:
		for i, it := range value.Items() {
			c.value(shape.others, it.Value, at.below(fmt.Sprintf("[%d]", i), it.Line()))
		}
	}
}

func (s *Shape) takes(kind jsonc.Kind) bool {
	if s.either != nil {
		return slices.ContainsFunc(s.either, func(other *Shape) bool { return other.takes(kind) })
	}
	return s.kind == jsonc.Absent || s.kind == kind
}

// fits passes text with a placeholder, whose value differs by machine.
func (s *Shape) fits(value *jsonc.Node) bool {
	return s.valid == nil || s.valid(value) || strings.Contains(value.Text(), "{env:") || strings.Contains(value.Text(), "{file:")
}

func (c *checker) object(shape *Shape, value *jsonc.Node, at position) {
	misspelt := map[string]bool{}
	for _, member := range value.Members() {
		key, below := member.Key(), at.below(member.Key(), member.Line())
		if i := slices.IndexFunc(shape.fields, func(f field) bool { return f.key == key }); i >= 0 {
			c.field(shape.fields[i], member.Value, value, below)
		} else if shape.others != nil {
			c.value(shape.others, member.Value, below)
		} else if meant := shape.meant(key); shape.lacks(value, meant) {
			misspelt[meant] = true
			c.report(below, Fault{Why: fmt.Sprintf("must be called %q", meant)})
		} else if (meant != "" || !shape.open) && !isRemark(key) && !isEmpty(member.Value) {
			c.report(below, Fault{Cause: Unknown, Meant: meant, Passed: shape.open})
		}
	}
	for _, f := range shape.fields {
		if shape.lacks(value, f.key) && !misspelt[f.key] {
			c.report(at, Fault{Why: fmt.Sprintf("needs %q", f.key)})
		}
	}
}

func (s *Shape) lacks(value *jsonc.Node, key string) bool {
	return slices.ContainsFunc(s.fields, func(f field) bool { return f.key == key && f.trait&required != 0 }) && value.Get(key) == nil
}

func (c *checker) field(f field, value, holder *jsonc.Node, at position) {
	ignored := f.trait&onlyV2 != 0 && c.host == permissions.V1 || f.trait&onlyV1 != 0 && c.host != permissions.V1
	switch {
	case ignored && f.trait&quiet != 0:
	case ignored:
		c.report(at, Fault{Cause: Ignored})
	case f.trait&afterModel != 0 && c.host != permissions.V1 && holder.Get("model") == nil && value.Kind() == jsonc.String:
		c.report(at, Fault{Cause: Ignored})
	}
	// OpenCode 2 reads all of a provider by the old schema before it drops a part.
	if !ignored || f.trait&onlyV1 != 0 && at.path[0] == "provider" && f.key != "reasoning_options" {
		at.stops = at.stops && f.trait&newer == 0
		c.value(f.shape, value, at)
	}
}

func isEmpty(value *jsonc.Node) bool {
	return (value.Kind() == jsonc.Object || value.Kind() == jsonc.Array) && value.Len() == 0
}

// isRemark knows the keys that people use as comments in plain JSON.
func isRemark(key string) bool {
	return strings.IndexAny(key, "/_#$") == 0 && !strings.HasPrefix(key, "$sch") || strings.HasPrefix(key, "x-") || strings.Contains(strings.ToLower(key), "comment")
}

// providerOptions lie one slip from a key of ours, and are meant as they are.
var providerOptions = []string{"top_k", "top_a", "topK", "tier", "models", "role", "code", "stop"}

// meant is the known key that an unknown one stands for. Among keys that are handed on, only a close one counts.
func (s *Shape) meant(key string) string {
	if meant := s.slips[key]; meant != "" {
		return meant
	}
	if s.open && slices.Contains(providerOptions, key) {
		return ""
	}
	if meant := suggest.Slip(key, s.keys()); meant != "" || s.open {
		return meant
	}
	meant, _ := suggest.Nearest(key, s.keys())
	return meant
}
