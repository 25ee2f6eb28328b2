package hosts

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// part is a table's header, or a key with its value, as offsets into the text.
type part struct {
	keys                       []string // from the root
	start, lastKey, value, end int
	header                     bool
	inline                     bool // it is inside { }
}

func (p part) below(keys []string) bool {
	return len(p.keys) >= len(keys) && slices.Equal(p.keys[:len(keys)], keys)
}

// partsOf lists the parts of TOML in order, each inline table before its members.
func partsOf(text string) (parts []part, valid bool) {
	var visit func(node *unstable.Node, above []string, inline bool) part
	visit = func(node *unstable.Node, above []string, inline bool) part {
		p, keysEnd := part{keys: slices.Clone(above), start: -1, header: node.Kind != unstable.KeyValue, inline: inline}, 0
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			p.keys, p.lastKey, keysEnd = append(p.keys, string(key.Data)), int(key.Raw.Offset), int(key.Raw.Offset+key.Raw.Length)
			if p.start < 0 {
				p.start = p.lastKey
			}
		}
		if p.header {
			p.start = len(strings.TrimRight(strings.TrimRight(text[:p.start], " \t"), "["))
			p.end = len(text) - len(strings.TrimLeft(strings.TrimLeft(text[keysEnd:], " \t"), "]"))
			parts = append(parts, p)
			return p
		}
		p.value, p.end = len(text)-len(strings.TrimLeft(text[keysEnd:], " \t=")), int(node.Raw.Offset+node.Raw.Length)
		parts = append(parts, p)
		for members := node.Value().Children(); node.Value().Kind == unstable.InlineTable && members.Next(); {
			visit(members.Node(), p.keys, true)
		}
		return p
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(node, table, false)
		} else {
			table = visit(node, nil, false).keys
		}
	}
	return parts, parser.Error() == nil
}

// mayClash is false when no two parts can define one key.
func mayClash(parts []part) bool {
	const table, value = 1, 2
	seen := map[string]int{}
	for _, p := range parts {
		for depth := 1; depth < len(p.keys) && !p.inline; depth++ {
			above := strings.Join(p.keys[:depth], "\x00")
			if seen[above] == value {
				return true
			}
			seen[above] = table
		}
		key := strings.Join(p.keys, "\x00")
		if seen[key] != 0 {
			return true
		}
		if seen[key] = value; p.header {
			seen[key] = table
		}
	}
	return false
}

// textBelow is the parts at or below a key, each on its line.
func textBelow(text string, parts []part, key string) string {
	var kept strings.Builder
	end := 0
	for _, p := range parts {
		if !p.inline && p.below([]string{key}) {
			kept.WriteString(strings.Repeat("\n", strings.Count(text[end:p.start], "\n")) + text[p.start:p.end])
			end = p.end
		}
	}
	return kept.String()
}

// extent is what goes with a part: its comma, or its line unless a comment is on that. It undoes tomlFile.add.
func (p part) extent(text string) (from, to int) {
	before, after := strings.TrimRight(text[:p.start], " \t"), strings.TrimLeft(text[p.end:], " \t")
	from, to = len(before), len(text)-len(after)
	switch {
	case p.inline && strings.HasPrefix(strings.TrimLeft(after, " \t\r\n"), ","):
		return p.start, len(text) - len(strings.TrimPrefix(strings.TrimLeft(after, " \t\r\n")[1:], " "))
	case p.inline && strings.HasSuffix(before, ","):
		return from - 1, p.end
	case p.inline:
		return p.start, p.end
	case strings.HasPrefix(after, "#"):
		return p.start, to
	case from == 0:
		return 0, len(text) - len(strings.TrimPrefix(strings.TrimPrefix(after, "\r"), "\n"))
	}
	if from -= lineEndBefore(text, from); p.header {
		from -= lineEndBefore(text, from)
	}
	return from, to
}

// lineEndBefore is the length of the line end that stops at offset, if one does.
func lineEndBefore(text string, offset int) int {
	switch {
	case strings.HasSuffix(text[:offset], "\r\n"):
		return 2
	case strings.HasSuffix(text[:offset], "\n"):
		return 1
	}
	return 0
}

func tomlKey(key string) string {
	if key == "" || strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || len(strings.ToLower(key)) != len(key) {
		return tomlString(key)
	}
	return key
}

func tomlString(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// tomlValue spells a string, or a list or object of those, on one line.
func tomlValue(value *jsonc.Node) string {
	var items []string
	for _, item := range value.Items() {
		if value.Kind() == jsonc.Object {
			items = append(items, tomlKey(item.Key())+" = "+tomlValue(item.Value))
		} else {
			items = append(items, tomlValue(item.Value))
		}
	}
	switch value.Kind() {
	case jsonc.Object:
		return "{ " + strings.Join(items, ", ") + " }"
	case jsonc.Array:
		return "[" + strings.Join(items, ", ") + "]"
	}
	return tomlString(value.Text())
}
