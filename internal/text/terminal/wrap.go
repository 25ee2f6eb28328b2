package terminal

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Width is how many columns output may take.
const Width = 80

// word matches a word with the blanks before it. A `command` counts as one, so that it can be copied.
var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[ \t]*(?:`[^`]*`|[^ \t])+") })

// Wrapped is Wrap on a terminal. Elsewhere it changes nothing, so that a program reads one message from one line.
func (p *Printer) Wrapped(column int, text string) string {
	if !p.wrap {
		return text
	}
	return Wrap(column, text)
}

// Wrap breaks text that starts at the given column into lines that fit, each under the first.
func Wrap(column int, text string) string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for _, next := range word().FindAllString(paragraph, -1) {
			if line != "" && column+utf8.RuneCountInString(line+next) > Width {
				lines, line, next = append(lines, line), "", strings.TrimLeft(next, " \t")
			}
			line += next
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", column))
}
