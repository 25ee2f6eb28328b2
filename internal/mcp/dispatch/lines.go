package dispatch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

// line is one message, or what is known of one that was too long.
type line struct {
	message []byte
	tooLong bool
	id      json.RawMessage // of a line that was too long, where it could be found
}

const keptTail = 256

// readLine keeps no line past the limit. The last line may come together with an error.
func readLine(in *bufio.Reader, limit int) (line, error) {
	var l line
	var parts [][]byte // joined once, since a growing slice would leave several times its size behind
	var size int
	var tail []byte
	for {
		part, err := in.ReadSlice('\n')
		if !l.tooLong {
			parts, size = append(parts, bytes.Clone(part)), size+len(part)
			if size-len(part)+len(bytes.TrimRight(part, "\r\n")) > limit {
				l, parts = line{tooLong: true, id: leadingID(parts[0][:min(len(parts[0]), keptTail)])}, nil
			}
		}
		if l.tooLong || errors.Is(err, bufio.ErrBufferFull) {
			tail = append(tail[max(0, len(tail)-keptTail):], part[max(0, len(part)-keptTail):]...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if l.tooLong && l.id == nil {
			if match := trailingID().FindSubmatch(tail); match != nil && json.Valid(match[1]) {
				l.id = match[1]
			}
		}
		if len(parts) == 1 {
			l.message = parts[0]
		} else {
			l.message = slices.Concat(parts...)
		}
		l.message = bytes.TrimSpace(bytes.TrimPrefix(l.message, []byte(textfile.BOM)))
		return l, err
	}
}

func leadingID(head []byte) json.RawMessage {
	id := gjson.GetBytes(head, "id")
	if !json.Valid([]byte(id.Raw)) || id.Index+len(id.Raw) >= len(head) {
		return nil
	}
	return json.RawMessage(id.Raw)
}

// The TypeScript SDK, and so each host, writes the id last.
var trailingID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[,{]\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*}\s*$`)
})
