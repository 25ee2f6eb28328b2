package service

import (
	"bufio"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

// lab is a mounted server whose tool works until it is released or cancelled.
type lab struct {
	began, release, cancelled chan struct{}
	grown                     atomic.Bool
}

func startLab(t *testing.T) (*fixture, *lab) {
	l := &lab{began: make(chan struct{}, 9), release: make(chan struct{}), cancelled: make(chan struct{}, 9)}
	work := func(ctx context.Context, call *tool.Call, _ struct{}) (tool.Result, error) {
		call.Progress(1, 2, "halfway")
		l.began <- struct{}{}
		select {
		case <-ctx.Done():
			l.cancelled <- struct{}{}
			return tool.Result{}, ctx.Err()
		case <-l.release:
		}
		result := tool.Text("done for " + call.Caller.Client)
		result.Cost = 0.25
		return result, nil
	}
	mounted := Mounted{
		Server: tool.Server{Name: "lab", Tools: []tool.Tool{tool.New(tool.Spec{Name: "work", Scope: tool.Operator}, work)}},
		Dynamic: func() []tool.Tool {
			if !l.grown.Load() {
				return nil
			}
			return []tool.Tool{tool.New(tool.Spec{Name: "later", Scope: tool.Operator}, work)}
		},
	}
	return start(t, func(c *Config) {
		c.Mounts = []Mount{func(context.Context, *Service) (Mounted, error) { return mounted, nil }}
	}), l
}

const workCall = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"work","_meta":{"progressToken":"p"}}}`
const cancelWork = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`

func (l *lab) begin(ctx context.Context, c *client) <-chan string {
	reply := make(chan string, 1)
	go func() {
		got, _ := c.try(ctx, http.MethodPost, workCall)
		reply <- got.body
	}()
	receive(c.t, l.began)
	return reply
}

func TestStoppingFinishesTheCallsInFlight(t *testing.T) {
	t.Parallel()
	f, l := startLab(t)
	reply := l.begin(t.Context(), f.local("/mcp/lab").inSession())
	go f.stop()
	eventually(t, "the port closes", func() bool { return servicestate.CheckHealth(t.Context(), f.URL) != nil })
	close(l.release)
	wantAll(t, receive(t, reply), "halfway", "done for local")
}

func TestOnlyItsOwnClientCancelsACall(t *testing.T) {
	t.Parallel()
	f, l := startLab(t)
	ana, bob := f.as(servicestate.Grant{Client: "ana", Scope: tool.Operator}), f.as(servicestate.Grant{Client: "bob", Scope: tool.Read})
	session := ana.inSession()
	reply := l.begin(t.Context(), session)
	session.post(cancelWork)
	receive(t, l.cancelled)
	receive(t, reply)

	ctx, hangUp := context.WithCancel(t.Context())
	l.begin(ctx, ana)
	hangUp()
	receive(t, l.cancelled)

	reply = l.begin(t.Context(), ana)
	bob.post(cancelWork)
	bob.inSession().post(cancelWork)
	close(l.release)
	wantAll(t, receive(t, reply), "done for ana")
	eventually(t, "the cost is audited", func() bool { return f.lastEntry().Cost == 0.25 })
}

func TestListeningClientsHearOfNewTools(t *testing.T) {
	t.Parallel()
	f, l := startLab(t)
	c := f.local("/mcp")
	stateless, listen := c.statelessly("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
	var streams []*bufio.Scanner
	for _, open := range []struct {
		client       *client
		method, body string
	}{{c.inSession(), http.MethodGet, ""}, {stateless, http.MethodPost, listen}} {
		response, err := open.client.open(t.Context(), open.method, open.body)
		must(t, err)
		defer response.Body.Close()
		streams = append(streams, bufio.NewScanner(response.Body))
	}
	l.grown.Store(true)
	f.ToolsChanged()
	for _, stream := range streams {
		for !strings.Contains(stream.Text(), "notifications/tools/list_changed") {
			if !stream.Scan() {
				t.Fatalf("the stream ended: %v", stream.Err())
			}
		}
	}
	if !slices.Contains(c.tools(), "later") || slices.Contains(f.local("/mcp/memory").tools(), "later") {
		t.Error("the new tool is not listed at /mcp and its own server alone")
	}
}

func TestAClientsIdlestSessionMakesRoom(t *testing.T) {
	t.Parallel()
	f := start(t)
	other, c := f.as(servicestate.Grant{Client: "a", Scope: tool.Read}).inSession(), f.local("/mcp")
	first := c.inSession()
	for range sessionsPerClient {
		c.post(rpc("initialize", handshake))
	}
	if idlest, others := first.post(ping).status, other.post(ping).status; idlest != 404 || others != 200 {
		t.Errorf("the idlest session gets %d, and another client's %d", idlest, others)
	}
}
