package owned

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// textDigest does not see line ends, which a checkout may change.
func textDigest(data []byte) string {
	const length = 16
	if data == nil {
		return ""
	}
	return planning.Digest(append([]byte{}, textfile.WithLF(data)...))[:length]
}

// SameText is planning.SameFile but for line ends.
func SameText(a, b []byte) bool {
	return planning.SameFile(a, b) || a != nil && b != nil && bytes.Equal(textfile.WithLF(a), textfile.WithLF(b))
}

// WordDigest does not see what a formatter such as prettier changes in a file of that name either.
func WordDigest(name string, data []byte) string {
	layout := layoutOf(name)
	if layout == "" || data == nil {
		return textDigest(data)
	}
	words := make([]byte, 0, len(data))
	for line := range bytes.Lines(textfile.Decode(data)) {
		// A list's items may be numbered anew.
		if rest := bytes.TrimLeft(line, " 0123456789"); bytes.HasPrefix(rest, []byte(". ")) {
			line = rest
		}
		for _, c := range line {
			if strings.IndexByte(layout, c) < 0 {
				words = append(words, c)
			}
		}
	}
	return textDigest(words)
}

// layoutOf are the characters that a formatter adds, drops or swaps; "" for a file that it leaves alone.
func layoutOf(name string) string {
	const code = " \t\r\n'\"\\;,()"
	switch strings.ToLower(filepath.Ext(name)) {
	case ".md":
		return code + "*_-+|:"
	case ".js", ".mjs", ".cjs", ".ts", ".json", ".yml", ".yaml", ".css", ".html":
		return code
	}
	return ""
}

// SameWords is SameText but for what a formatter changes.
func SameWords(name string, a, b []byte) bool {
	return SameText(a, b) || WordDigest(name, a) == WordDigest(name, b)
}
