// Package frontmatter reads the YAML at the top of an agent, skill or command
// file as leniently as OpenCode does, and edits it line by line.
package frontmatter

import (
	"fmt"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// The limits on a whole file and on its YAML.
const (
	MaxSize = 1 << 20
	maxYAML = 128 << 10
)

// Error is a place in the file and what is wrong there.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Document is a Markdown file with or without frontmatter.
type Document struct {
	// Fields is an object, never nil, whose lines are the file's.
	Fields *jsonc.Node
	// Body is the text after the frontmatter, and BodyLine the line on which it starts.
	Body     string
	BodyLine int
	// Quirk is a way of saving the file that Parse forgave and the hosts do not.
	// Bytes writes the file without it.
	Quirk *Error

	mark        string   // a byte-order mark
	open, close string   // the fences; "" in a file without frontmatter
	lines       []string // the YAML, each line with its line end
	firstLine   int      // the file's line number of lines[0]
	newline     string
}

// Parse reads a file. The error is an *Error.
func Parse(data []byte) (*Document, error) {
	if len(data) > MaxSize {
		return nil, &Error{1, fmt.Sprintf("larger than the limit of %d MB", MaxSize>>20)}
	}
	d := &Document{Fields: jsonc.NewObject(), BodyLine: 1, newline: "\n"}
	text := string(textfile.Decode(data))
	if strings.HasPrefix(string(data), textfile.BOM) {
		d.mark = textfile.BOM
	}
	if textfile.IsUTF16(data) {
		d.Quirk = &Error{1, "saved as UTF-16, so OpenCode sees no frontmatter; save it as UTF-8"}
	}
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		text = strings.ReplaceAll(text, "\r", "\n")
		d.Quirk = &Error{1, "lines end in a lone CR, so OpenCode sees no frontmatter; save it with LF or CRLF"}
	}
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		d.newline = "\r\n"
	}
	d.split(text)
	if d.open == "" {
		return d, nil
	}
	if err := d.read(); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Document) split(text string) {
	d.Body = text
	rest := strings.TrimLeft(text, " \t\r\n")
	open, _, _ := strings.Cut(rest, "\n")
	if fence := strings.TrimSpace(open); fence != "---" && fence != "---yaml" {
		return
	}
	skipped := text[:len(text)-len(rest)]
	if skipped != "" {
		d.Quirk = &Error{1, "blank text comes before the first ---, so OpenCode sees no frontmatter; remove it"}
	}
	d.firstLine, d.Body = strings.Count(skipped, "\n")+2, ""
	for line := range strings.Lines(rest) {
		rest = rest[len(line):]
		switch {
		case d.open == "":
			d.open = line
		case strings.HasPrefix(line, "---"):
			d.close, d.Body = line, rest
			d.BodyLine = d.firstLine + len(d.lines) + 1
			return
		default:
			d.lines = append(d.lines, line)
		}
	}
}

func (d *Document) read() error {
	if len(strings.Join(d.lines, "")) > maxYAML {
		return &Error{d.firstLine, fmt.Sprintf("the frontmatter is larger than the limit of %d KB; is its closing --- missing?", maxYAML>>10)}
	}
	d.untab()
	fields, err := readLeniently(numbered(d.lines, d.firstLine))
	if err != nil {
		return err
	}
	d.Fields = fields
	return nil
}

// untab indents with spaces the lines that start with a tab, which YAML forbids.
func (d *Document) untab() {
	for i, line := range d.lines {
		rest := strings.TrimLeft(line, "\t")
		if content := strings.TrimSpace(rest); rest == line || content == "" {
			continue
		} else if d.Quirk == nil && content[0] != '#' {
			d.Quirk = &Error{d.firstLine + i, "indented with a tab, which OpenCode cannot read; use spaces"}
		}
		d.lines[i] = strings.Repeat("  ", len(line)-len(rest)) + rest
	}
}
