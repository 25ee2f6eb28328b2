package frontmatter

import (
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Flow spells a value on one line.
func Flow(value *jsonc.Node) string {
	var parts []string
	for _, it := range value.Items() {
		if value.Kind() == jsonc.Object {
			parts = append(parts, Word(it.Key())+": "+Flow(it.Value))
		} else {
			parts = append(parts, Flow(it.Value))
		}
	}
	switch {
	case value.Kind() == jsonc.String:
		return Word(value.Text())
	case len(parts) == 0:
		return value.JSON()
	case value.Kind() == jsonc.Array:
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{ " + strings.Join(parts, ", ") + " }"
}
