// Package terminal writes for people: users' text cannot steer the terminal,
// and colour appears only where it is wanted.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Colour is an SGR code.
type Colour string

// The colours in use.
const (
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Painted is text that a Printer shows in colour. Format it with %s or a padded %-8s.
type Painted struct {
	Colour Colour
	Text   string
}

// Printer writes lines for people and remembers the first write that failed.
type Printer struct {
	out    io.Writer
	colour bool
	wrap   bool
	err    error
}

// NewPrinter wraps paragraphs when out is a terminal, and then uses colour unless noColour is set.
func NewPrinter(out io.Writer, noColour bool) *Printer {
	return &Printer{out: out, colour: !noColour && Is(out), wrap: Is(out)}
}

// Is reports whether out is a terminal.
func Is(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Printf formats like fmt.Printf. Control characters in the arguments, other
// than line feeds and tabs, are shown escaped.
func (p *Printer) Printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = argument{arg, p.colour}
	}
	if _, err := fmt.Fprintf(p.out, format, safe...); p.err == nil {
		p.err = err
	}
}

// Err is the first write that failed.
func (p *Printer) Err() error { return p.err }

type argument struct {
	value  any
	colour bool
}

func (a argument) Format(state fmt.State, verb rune) {
	painted, isPainted := a.value.(Painted)
	if isPainted {
		a.value = painted.Text
	}
	text := Safe(fmt.Sprintf(fmt.FormatString(state, verb), a.value))
	if painted.Colour != "" && a.colour {
		text = "\x1b[" + string(painted.Colour) + "m" + text + "\x1b[0m"
	}
	_, _ = io.WriteString(state, text) // a fmt.State only buffers
}

// Safe escapes every control character but line feed and tab. CRLF becomes a line feed.
func Safe(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

// Line escapes every control character, so that text stays in its table cell.
func Line(text string) string { return escape(text, "") }

func escape(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
