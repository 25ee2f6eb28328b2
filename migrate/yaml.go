package migrate

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

type yamlComment struct {
	text string
	line int
}

// commentsOf finds the comments in YAML that starts on the given line of its file.
func commentsOf(source string, firstLine int) (comments []yamlComment) {
	for _, t := range lexer.Tokenize(source) {
		if t.Type == token.CommentType {
			comments = append(comments, yamlComment{"#" + t.Value, firstLine + t.Position.Line - 1})
		}
	}
	return comments
}

// yamlWriter writes converted fields, with each old comment above the item that it stood at or before.
type yamlWriter struct {
	above map[*jsonc.Item][]string
	// unplaced are the comments that no item follows.
	unplaced []string
}

func newYAMLWriter(members []*jsonc.Item, comments []yamlComment) *yamlWriter {
	var written []*jsonc.Item
	var collect func([]*jsonc.Item)
	collect = func(items []*jsonc.Item) {
		for _, it := range items {
			written = append(written, it)
			if !isFlow(it.Value) {
				collect(it.Value.Items())
			}
		}
	}
	collect(members)
	slices.SortStableFunc(written, func(a, b *jsonc.Item) int { return a.Line() - b.Line() })
	w := &yamlWriter{above: map[*jsonc.Item][]string{}}
	for _, comment := range comments {
		if i := slices.IndexFunc(written, func(it *jsonc.Item) bool { return it.Line() >= comment.line }); i >= 0 {
			w.above[written[i]] = append(w.above[written[i]], comment.text)
		} else {
			w.unplaced = append(w.unplaced, comment.text)
		}
	}
	return w
}

// member is a top-level key and its value.
func (w *yamlWriter) member(it *jsonc.Item) string {
	var out strings.Builder
	w.item(&out, it, "", false)
	return out.String()
}

// rest gives the unplaced comments, once.
func (w *yamlWriter) rest() string {
	text := strings.Join(w.unplaced, "\n")
	w.unplaced = nil
	return text
}

func (w *yamlWriter) item(out *strings.Builder, it *jsonc.Item, indent string, inList bool) {
	for _, comment := range w.above[it] {
		out.WriteString(indent + comment + "\n")
	}
	if inList {
		out.WriteString(indent + "-")
	} else {
		out.WriteString(indent + frontmatter.Word(it.Key()) + ":")
	}
	if isFlow(it.Value) {
		out.WriteString(" " + frontmatter.Flow(it.Value) + "\n")
		return
	}
	out.WriteString("\n")
	for _, inner := range it.Value.Items() {
		w.item(out, inner, indent+"  ", it.Value.Kind() == jsonc.Array)
	}
}

// isFlow is true for what takes one line: a scalar, an empty container, or a rule.
func isFlow(value *jsonc.Node) bool {
	return value.Len() == 0 || value.Len() == 3 && value.Get("effect").Kind() == jsonc.String && value.Get("action") != nil
}
