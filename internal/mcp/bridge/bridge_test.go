package bridge

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient/mcptest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func withToken(token string) (env paths.Env) {
	for name, value := range Environment(map[string]string{"Accept-Language": "en", "Authorization": "Bearer " + token}) {
		env = env.With(name + "=" + value)
	}
	return env
}

func TestALargeCallIsAnsweredEvenAfterInputEnds(t *testing.T) {
	large := strings.Repeat("x", 200<<10)
	requests := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":"two","method":"tools/call","params":{"name":"look","arguments":{"at":"` + large + `"}}}`
	for label, address := range map[string]string{"sse": mcptest.SSE(t), "websocket": mcptest.WebSocket(t)} {
		var out bytes.Buffer
		err := Serve(t.Context(), withToken(mcptest.Token), address, strings.NewReader(requests), &out)
		if err != nil || strings.Count(out.String(), "\n") != 2 || !strings.Contains(out.String(), "saw "+label+" "+large) {
			t.Errorf("%s: %v: %.300s", label, err, &out)
		}
	}
}

func TestAFailureIsNamedWithoutTheAddress(t *testing.T) {
	serving := func(handler http.HandlerFunc) string {
		site := httptest.NewServer(handler)
		t.Cleanup(site.Close)
		return site.URL
	}
	elsewhere := serving(func(http.ResponseWriter, *http.Request) { t.Error("another origin got the headers") })
	stream := func(text string) string {
		return serving(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
	}
	for address, want := range map[string]string{
		mcptest.SSE(t):       "401",
		mcptest.WebSocket(t): "401",
		"mailto:a":           "must start with",
		stream("<html>"):     "does not speak SSE",
		stream("event: endpoint\r\ndata: /post\r\n\r\n"):                     "hung up",
		stream("event: endpoint\ndata: " + elsewhere + "\n\n"):               "another address",
		serving(http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP): "another address",
	} {
		in, open := io.Pipe()
		err := Serve(t.Context(), withToken("wrong"), address+"?key=hunter2", in, io.Discard)
		if open.Close(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("wanted %s, got %v", want, err)
		}
	}
}

func FuzzAnEventSurvivesWhatCameBefore(f *testing.F) {
	f.Add(": ping\r\nevent: other\ndata: 1\ndata", "{}")
	f.Fuzz(func(t *testing.T, before, data string) {
		if strings.ContainsAny(data, "\r\n") {
			return
		}
		lines, last := eventLines(strings.NewReader(before+"\n\ndata: "+data+"\ndata:end\n\n")), ""
		for event, err := nextEvent(lines, "message"); err == nil; event, err = nextEvent(lines, "message") {
			last = string(event)
		}
		if last != data+"\nend" {
			t.Errorf("got %q", last)
		}
	})
}
