package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// NewJSONEncoder writes JSON with <, > and & as they are, and with every control
// character in a string escaped: encoding/json lets DEL and U+0080 to U+009F through.
func NewJSONEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(jsonEscaper{out})
	encoder.SetEscapeHTML(false)
	return encoder
}

// jsonEscaper relies on the encoder's writing each value at once.
type jsonEscaper struct{ out io.Writer }

func (e jsonEscaper) Write(value []byte) (int, error) {
	var escaped []byte
	rest := value
	for {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && unicode.IsControl(r) })
		if at < 0 {
			_, err := e.out.Write(append(escaped, rest...))
			return len(value), err
		}
		r, size := utf8.DecodeRune(rest[at:])
		escaped, rest = fmt.Appendf(escaped, `%s\u%04x`, rest[:at], r), rest[at+size:]
	}
}
