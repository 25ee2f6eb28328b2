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

// Fitted cuts the last cell of each row, so that a Table keeps to 80 columns where the others leave room.
func Fitted(rows [][]string) [][]string {
	const least = 24
	last, room := len(rows[0])-1, Width
	for column := range last {
		widest := 0
		for _, row := range rows {
			widest = max(widest, utf8.RuneCountInString(Line(row[column])))
		}
		room -= widest + 2
	}
	for _, row := range rows {
		if text := []rune(Line(row[last])); len(text) > max(room, least) {
			row[last] = strings.TrimRight(string(text[:max(room, least)-1]), " ") + "…"
		}
	}
	return rows
}
