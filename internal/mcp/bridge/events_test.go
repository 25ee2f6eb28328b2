package bridge

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func eventStream(text string) *http.Response {
	return &http.Response{Header: http.Header{"Content-Type": {"text/event-stream; charset=utf-8"}}, Body: io.NopCloser(strings.NewReader(text))}
}

func TestEventsAreJoinedAndAllElseIsSkipped(t *testing.T) {
	var got []string
	stream := ": ping\r\n\r\nevent: message\r\ndata: {\"a\":\r\ndata:1}\r\n\r\ndata: noise\n\ndata: {}\n\ndata: {\"cut\":1}"
	err := EachMessage(eventStream(stream), func(message []byte) { got = append(got, string(message)) }) //nolint:bodyclose // no connection
	if err != nil || !slices.Equal(got, []string{"{\"a\":\n1}", "{}"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzEachMessage(f *testing.F) {
	f.Add("data: {}\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		_ = EachMessage(eventStream(stream), func(message []byte) { //nolint:bodyclose // no connection
			if !json.Valid(message) {
				t.Errorf("the host would get %q", message)
			}
		})
	})
}
