package terminal

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Table prints rows in columns that are two spaces apart.
func (p *Printer) Table(rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(Line(cell)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s", widths[i]+2, Line(cell))
		}
		p.Printf("%s\n", strings.TrimRight(line.String(), " "))
	}
}
