package outline

import (
	"path"
	"strings"
)

// IsComponent reports a Vue or Svelte file, of which only the scripts are read.
func IsComponent(file string) bool {
	extension := strings.ToLower(path.Ext(file))
	return extension == ".vue" || extension == ".svelte"
}

// scriptsOf blanks all but the <script> blocks of a component, so that lines keep their numbers.
func scriptsOf(text string) (scripts string, jsx bool) {
	lower, kept := []byte(text), []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
		if c != '\n' {
			kept[i] = ' '
		}
	}
	folded := string(lower)
	after := func(from int, mark string) int {
		if i := strings.Index(folded[from:], mark); i >= 0 {
			return from + i
		}
		return len(text)
	}
	for i := after(0, "<"); i < len(text); i = after(min(i+1, len(text)), "<") {
		if strings.HasPrefix(folded[i:], "<!--") {
			i = after(i, "-->")
		} else if rest, ok := strings.CutPrefix(folded[i:], "<script"); ok && rest != "" && (rest[0] <= ' ' || rest[0] == '>') {
			tag := i
			for ; i < len(text) && text[i] != '>'; i++ {
				if text[i] == '"' || text[i] == '\'' { // generic="T extends Item<U>"
					i = after(i+1, text[i:i+1])
				}
			}
			if i >= len(text) || text[i-1] == '/' {
				continue
			}
			jsx = jsx || strings.Contains(folded[tag:i], `sx"`) || strings.Contains(folded[tag:i], "sx'")
			end := after(i, "</script")
			copy(kept[i+1:], text[i+1:end])
			i = end
		}
	}
	return string(kept), jsx
}
