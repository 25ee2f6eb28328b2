// Package phrase words counts, sizes and lists for people.
package phrase

import (
	"fmt"
	"slices"
	"strings"
)

// Count is "1 agent" or "2 agents".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size is a byte count as people read it, such as "12.0 MB".
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGT"
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}

// List is "a, b and c". It names each once, and counts those past the first 14.
func List(names []string) string {
	const most = 14
	var once []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], once = true, append(once, name)
		}
	}
	if more := len(once) - most; more > 1 {
		once = append(slices.Clone(once[:most]), fmt.Sprintf("%d more", more))
	}
	if len(once) < 2 {
		return strings.Join(once, "")
	}
	return strings.Join(once[:len(once)-1], ", ") + " and " + once[len(once)-1]
}

// OneLine turns each run of white space, line breaks included, into one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Alike ends a sentence about one file that is true of others too.
func Alike(others int) string {
	if others == 0 {
		return ""
	}
	return ", like " + Count(others, "other file")
}
