package peer

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/pantheon/pantheon/internal/mcp/bridge"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const maxAnswerBytes = 64 << 20

// eachMessage visits the JSON objects in a body, which is one of them or a stream of server-sent events.
func eachMessage(body io.Reader, contentType string, visit func(message []byte)) error {
	visitObject := func(data []byte) {
		if data = bytes.TrimSpace(data); bytes.HasPrefix(data, []byte("{")) && json.Valid(data) {
			visit(data)
		}
	}
	if !strings.HasPrefix(strings.ToLower(contentType), "text/event-stream") {
		data, err := textfile.ReadAll(body, "its answer", maxAnswerBytes)
		visitObject(data)
		return err
	}
	return bridge.EachMessage(body, visitObject)
}
