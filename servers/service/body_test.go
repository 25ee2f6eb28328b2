package service

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

// announce sends only a request's headers, and returns the first status. It is 100 once the service wants the body.
func (f *fixture) announce(c *client, size int) (status int, hangUp func() error) {
	conn, err := net.Dial("tcp", f.listener.Addr().String())
	must(f.t, err)
	f.t.Cleanup(func() { conn.Close() })
	must(f.t, conn.SetDeadline(time.Now().Add(waitLimit)))
	fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", c.bearer(), size)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // the connection is closed, and the request must stay open until then
	must(f.t, err)
	return response.StatusCode, conn.Close
}

func TestScopeAndRateAreCheckedBeforeALargeBodyIsRead(t *testing.T) {
	t.Parallel()
	f := start(t, func(c *Config) { c.Settings.RateLimit = servicestate.RateLimit{RequestsPerMinute: 1, Burst: 1} })
	reader, operator := f.as(servicestate.Grant{Client: "a", Scope: tool.Read}), f.as(servicestate.Grant{Client: "b", Scope: tool.Operator})
	for i, row := range []struct {
		client     *client
		size, want int
	}{{reader, 30e6, 413}, {reader, 1e6, 100}, {reader, 1e6, 429}, {operator, 50e6, 413}, {operator, 30e6, 100}, {operator, 30e6, 429}} {
		if got, _ := f.announce(row.client, row.size); got != row.want {
			t.Errorf("request %d: got %d, want %d", i, got, row.want)
		}
	}
}

func TestLargeBodiesWaitForRoomAndSmallOnesDoNot(t *testing.T) {
	t.Parallel()
	f := start(t, func(c *Config) { c.patience = 500 * time.Millisecond })
	c := f.local("/mcp")
	must(t, f.room.images.Acquire(t.Context(), imageBytesInFlight))
	if got, _ := f.announce(c, 30e6); got != http.StatusServiceUnavailable {
		t.Errorf("with no room: %d", got)
	}
	wantAll(t, c.call("memory_stats", "{"+strings.Repeat(" ", 100_000)+"}"), "{")
	must(t, f.room.text.Acquire(t.Context(), textBytesInFlight))
	wantAll(t, c.post(ping).body, `"result"`)
	f.room.images.Release(imageBytesInFlight)
	for range 2 { // a client that hangs up gives its room back
		got, hangUp := f.announce(c, 30e6)
		if must(t, hangUp()); got != http.StatusContinue {
			t.Errorf("with room: %d", got)
		}
	}
}

func TestOnlyAnImageMayBeLargeWhetherOrNotItsLengthIsGiven(t *testing.T) {
	t.Parallel()
	c := start(t).local("/mcp")
	padding := strings.Repeat(" ", tool.DefaultMaxRequestBytes)
	for body, want := range map[string]string{
		"\ufeff \n" + rpc("tools/call", callParams("vision_ocr", `{"path":"data:x"`+padding+`}`)): "a data: URI must hold",
		rpc("tools/call", callParams("vision_ocr", `{"path":"data:x"}`+padding)):                  "only the arguments",
		rpc("tools/call", callParams("memory_stats", "{"+padding+"}")):                            "limit of 4.0 MB",
		rpc("ping", `{"_meta":{"a":[`+strings.Repeat("0,", 100_001)+`0]}}`):                       "JSON values",
		rpc("subscriptions/listen", "{"+padding[:100_000]+"}"):                                    "limit of 64.0 KB",
	} {
		for _, reader := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url, reader)
			must(t, err)
			request.Header = c.header
			response, err := c.transport.RoundTrip(request)
			must(t, err)
			text, _ := io.ReadAll(response.Body)
			response.Body.Close()
			wantAll(t, string(text), want)
		}
	}
}
