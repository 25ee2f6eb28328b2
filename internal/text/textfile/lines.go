package textfile

import (
	"bytes"
)

// WithLF is text with Unix line ends.
func WithLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

// WithCRLF is text with Windows line ends.
func WithCRLF(text []byte) []byte {
	return bytes.ReplaceAll(WithLF(text), []byte("\n"), []byte("\r\n"))
}

// EndedLike gives text Windows line ends if model has them.
func EndedLike(model, text []byte) []byte {
	if text != nil && bytes.Contains(model, []byte("\r\n")) {
		return WithCRLF(text)
	}
	return text
}
