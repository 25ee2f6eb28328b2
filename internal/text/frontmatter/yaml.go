package frontmatter

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

const (
	maxDepth = 64
	// maxValues bounds what aliases can expand to.
	maxValues = 50_000
)

// sourceLine is a line of YAML and the line of the file that it stands for.
type sourceLine struct {
	text   string
	number int
}

func numbered(lines []string, first int) []sourceLine {
	source := make([]sourceLine, len(lines))
	for i, line := range lines {
		source[i] = sourceLine{strings.TrimRight(line, "\r\n"), first + i}
	}
	return source
}

// withColonsAsText is the hosts' second try: a top-level value that is not
// quoted and holds a colon is read as a block of text.
func withColonsAsText(lines []sourceLine) (rewritten []sourceLine) {
	for _, line := range lines {
		key, value, _ := strings.Cut(line.text, ":")
		key, value = strings.TrimRight(key, " \t"), strings.TrimSpace(value)
		if !isIdentifier(key) || !strings.Contains(value, ":") || value[0] == '"' || value[0] == '\'' {
			rewritten = append(rewritten, line)
			continue
		}
		rewritten = append(rewritten, sourceLine{key + ": |-", line.number}, sourceLine{"  " + value, line.number})
	}
	return rewritten
}

func isIdentifier(key string) bool {
	for i, r := range key {
		if r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return key != ""
}

type converter struct {
	lines   []sourceLine
	anchors map[string]ast.Node
	values  int
}

// ReadFields reads lines of YAML that start on a given line of their file, as leniently
// as frontmatter. A repeated key is kept. The error is an *Error.
func ReadFields(lines []string, first int) (*jsonc.Node, error) {
	return readLeniently(numbered(lines, first), parser.AllowDuplicateMapKey())
}

func readLeniently(lines []sourceLine, options ...parser.Option) (*jsonc.Node, error) {
	if fields, err := readYAML(lines, options); err == nil {
		return fields, nil
	}
	return readYAML(withColonsAsText(lines), options)
}

func readYAML(lines []sourceLine, options []parser.Option) (fields *jsonc.Node, err error) {
	if len(lines) == 0 {
		return jsonc.NewObject(), nil
	}
	c := &converter{lines: lines, anchors: map[string]ast.Node{}}
	text, err := c.text()
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseBytes([]byte(text), 0, options...)
	if err != nil {
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			return nil, &Error{c.fileLine(syntax.GetToken().Position.Line), withoutPosition(syntax.GetMessage())}
		}
		return nil, &Error{lines[0].number, "not valid YAML"}
	}
	if len(file.Docs) == 0 || file.Docs[0].Body == nil {
		return jsonc.NewObject(), nil
	}
	if fields, err = c.convert(file.Docs[0].Body, 0); err != nil {
		return nil, err
	}
	switch fields.Kind() {
	case jsonc.Object:
		return fields, nil
	case jsonc.Null:
		return jsonc.NewObject(), nil
	}
	return nil, &Error{fields.Line(), "expected lines of the form `key: value`"}
}

// text joins the lines, refusing nesting on which the parser would spend too long.
func (c *converter) text() (string, error) {
	var text strings.Builder
	open := 0
	for _, line := range c.lines {
		open = max(0, open+strings.Count(line.text, "[")+strings.Count(line.text, "{")-strings.Count(line.text, "]")-strings.Count(line.text, "}"))
		indent := len(line.text) - len(strings.TrimLeft(line.text, " -?"))
		if open > maxDepth || indent > 8*maxDepth || strings.Contains(line.text, strings.Repeat("[", maxDepth)) {
			return "", tooDeep(line.number)
		}
		text.WriteString(line.text + "\n")
	}
	return text.String(), nil
}

func tooDeep(line int) error {
	return &Error{line, fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth)}
}

// withoutPosition drops a position that counts from the YAML's start, not the file's.
func withoutPosition(message string) string {
	message, _, _ = strings.Cut(message, " at [")
	return message
}

func (c *converter) fileLine(yamlLine int) int {
	return c.lines[min(max(yamlLine, 1), len(c.lines))-1].number
}

func (c *converter) lineOf(node ast.Node) int {
	if node == nil || node.GetToken() == nil {
		return c.lines[0].number
	}
	return c.fileLine(node.GetToken().Position.Line)
}

func (c *converter) convert(node ast.Node, depth int) (*jsonc.Node, error) {
	line := c.lineOf(node)
	if c.values++; c.values > maxValues {
		return nil, &Error{line, fmt.Sprintf("expands to more than the limit of %d values", maxValues)}
	}
	if depth > maxDepth {
		return nil, tooDeep(line)
	}
	switch node := node.(type) {
	case *ast.MappingNode:
		return c.mapping(node.Values, line, depth)
	case *ast.MappingValueNode:
		return c.mapping([]*ast.MappingValueNode{node}, line, depth)
	case *ast.SequenceNode:
		array := jsonc.NewArray().At(line)
		for _, element := range node.Values {
			value, err := c.convert(element, depth+1)
			if err != nil {
				return nil, err
			}
			array.Append(jsonc.Element(value))
		}
		return array, nil
	case *ast.AnchorNode:
		c.anchors[node.Name.String()] = node.Value
		return c.convert(node.Value, depth+1)
	case *ast.AliasNode:
		if target, known := c.anchors[node.Value.String()]; known {
			return c.convert(target, depth+1)
		}
		return nil, &Error{line, `text that starts with * must be in quotes, as in "*": deny`}
	case *ast.TagNode:
		return c.convert(node.Value, depth+1)
	case *ast.MappingKeyNode:
		return c.convert(node.Value, depth+1)
	case *ast.LiteralNode:
		return jsonc.NewString(node.Value.Value).At(line), nil
	case *ast.StringNode:
		return jsonc.NewString(node.Value).At(line), nil
	case ast.ScalarNode:
		if raw, err := json.Marshal(node.GetValue()); err == nil {
			return jsonc.FromJSON(string(raw)).At(line), nil
		}
	}
	return jsonc.FromJSON("null").At(line), nil
}

func (c *converter) mapping(pairs []*ast.MappingValueNode, line, depth int) (*jsonc.Node, error) {
	object := jsonc.NewObject().At(line)
	for _, pair := range pairs {
		value, err := c.convert(pair.Value, depth+1)
		if err != nil {
			return nil, err
		}
		if pair.Key.IsMergeKey() {
			for _, member := range value.Items() {
				if value.Kind() == jsonc.Object && object.Member(member.Key()) == nil {
					object.Append(member)
				}
			}
			continue
		}
		key, err := c.convert(pair.Key, depth+1)
		if err != nil {
			return nil, err
		}
		name := key.Text()
		if key.Kind() != jsonc.String {
			name = key.JSON()
		}
		object.Append(jsonc.Member(name, value).At(key.Line()))
	}
	return object, nil
}
