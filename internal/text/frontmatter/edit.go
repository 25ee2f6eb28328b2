package frontmatter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Bytes is the file as it now stands, in UTF-8.
func (d *Document) Bytes() []byte {
	return []byte(d.mark + d.open + strings.Join(d.lines, "") + d.close + d.Body)
}

// Source is the YAML of a top-level key as written, with LF line ends, or "".
func (d *Document) Source(key string) string {
	from, to := d.span(key)
	return strings.ReplaceAll(strings.Join(d.lines[from:to], ""), "\r\n", "\n")
}

// Set replaces a top-level key and its value by yaml, which spells out both,
// or adds it at the end. With "" it removes the key. Other lines stay as they are.
func (d *Document) Set(key, yaml string) error {
	if yaml == "" {
		return d.Drop(key)
	}
	return d.Replace(key, key, yaml)
}

// Replace puts yaml, which spells out newKey or with "" no key, in the place of key.
func (d *Document) Replace(key, newKey, yaml string) error {
	from, to := d.span(key)
	edited := *d
	if d.open == "" {
		edited.open, edited.firstLine = "---"+d.newline, 2
		edited.close = edited.open
	}
	var lines []string
	for line := range strings.Lines(yaml) {
		lines = append(lines, strings.TrimRight(line, "\r\n")+d.newline)
	}
	edited.lines = slices.Concat(d.lines[:from], lines, d.lines[to:])
	return d.become(&edited, d.firstLine+from, newKey, key)
}

// Drop removes top-level keys and their values, reading the result only once.
func (d *Document) Drop(keys ...string) error {
	edited, line := *d, 0
	edited.lines = slices.Clone(d.lines)
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return d.Fields.Member(key) == nil })
	for _, key := range slices.Backward(keys) {
		from, to := d.span(key)
		clear(edited.lines[from:to])
		line = d.firstLine + from
	}
	if len(keys) == 0 {
		return nil
	}
	return d.become(&edited, line, "", keys...)
}

// become takes on an edit that replaced the keys by the one named set, or by none, unless it did anything else.
func (d *Document) become(edited *Document, line int, set string, keys ...string) error {
	again, err := Parse(edited.Bytes())
	misplaced := func(key string) bool { return key != "" && (key == set) != (again.Fields.Member(key) != nil) }
	if err != nil || !d.sameBut(keys, again) || misplaced(set) || slices.ContainsFunc(keys, misplaced) {
		return &Error{line, fmt.Sprintf("cannot edit %s without changing other fields; give it lines of its own, without anchors", strings.Join(keys, " or "))}
	}
	*d = *again
	return nil
}

func (d *Document) sameBut(keys []string, other *Document) bool {
	for _, member := range d.Fields.Members() {
		if !slices.Contains(keys, member.Key()) && other.Fields.Get(member.Key()).JSON() != member.Value.JSON() {
			return false
		}
	}
	return true
}

// span is the lines of a key and its value, without the comments and blank lines that follow.
func (d *Document) span(key string) (from, to int) {
	member := d.Fields.Member(key)
	if member == nil {
		return len(d.lines), len(d.lines)
	}
	from, to = member.Line()-d.firstLine, len(d.lines)
	for _, other := range d.Fields.Items() {
		if start := other.Line() - d.firstLine; start > from {
			to = min(to, start)
		}
	}
	for to > from+1 && (strings.TrimSpace(d.lines[to-1]) == "" || d.lines[to-1][0] == '#') {
		to--
	}
	return from, to
}

// Word is text as a YAML scalar. It leaves out the quotes only where every YAML reader sees the same text.
func Word(text string) string {
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	special := func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789_-./#", r) }
	reserved := []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	if text == "" || !isLetter(rune(text[0])) || strings.ContainsFunc(text, special) || slices.Contains(reserved, strings.ToLower(text)) {
		return jsonc.NewString(text).JSON()
	}
	return text
}
