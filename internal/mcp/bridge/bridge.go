// Package bridge offers a remote MCP server on stdio, for the transports that
// OpenCode lacks: WebSocket and HTTP+SSE. Messages pass both ways unread.
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	maxMessage   = 64 << 20
	connectLimit = 25 * time.Second // the hosts give up at 30
	// Headers come in numbered variables: other users can read a command line.
	headerVariable = "PANTHEON_HEADER_"
)

// Environment is the variables from which Serve takes these headers.
func Environment(headers map[string]string) map[string]string {
	variables := map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(headers)) {
		variables[headerVariable+strconv.Itoa(i+1)] = name + ": " + headers[name]
	}
	return variables
}

// Header returns the header that a variable holds, if it is one of those.
func Header(variable, text string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(text, ":")
	return strings.TrimSpace(name), strings.TrimSpace(value), ok && strings.HasPrefix(variable, headerVariable)
}

// connection is one transport's side of a conversation.
type connection interface {
	send(ctx context.Context, message []byte) error
	receive(ctx context.Context) ([]byte, error)
	Close() error
}

// Serve relays until input ends, ctx is done or the server hangs up.
func Serve(ctx context.Context, env paths.Env, address string, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	late := time.AfterFunc(connectLimit, func() { stop(fmt.Errorf("no answer within %s", connectLimit)) })
	server, err := dial(ctx, env, address)
	if late.Stop(); err != nil {
		return fmt.Errorf("cannot reach the server: %w", withoutURL(ctx, err))
	}
	defer server.Close()
	r := &relay{host: &dispatch.Stdio{In: in, Out: out, Limit: maxMessage}, server: server}
	hungUp := make(chan error, 1)
	go func() {
		err := r.toHost(ctx)
		if ctx.Err() == nil {
			hungUp <- fmt.Errorf("the server hung up: %w", withoutURL(ctx, err))
		}
		stop(nil)
	}()
	err = r.host.Each(ctx, r.toServer)
	select {
	case err = <-hungUp:
	default:
	}
	return err
}

func dial(ctx context.Context, env paths.Env, address string) (connection, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || !slices.Contains([]string{"ws", "wss", "http", "https"}, target.Scheme) {
		return nil, errors.New("the URL must start with ws:// or wss://, or for SSE with http:// or https://")
	}
	headers := http.Header{}
	for _, pair := range env.Vars {
		variable, text, _ := strings.Cut(pair, "=")
		if name, value, ok := Header(variable, text); ok && value != "" {
			headers.Set(name, value)
		}
	}
	client := &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !sameOrigin(next.URL, via[0].URL) || len(via) > 5 {
			return errors.New("it redirects to another address, which is not given the headers; use that address")
		}
		return nil
	}}
	if strings.HasPrefix(target.Scheme, "ws") {
		return dialSocket(ctx, client, target, headers)
	}
	return dialEvents(ctx, client, target, headers)
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// withoutURL keeps a key in the address out of the host's log.
func withoutURL(ctx context.Context, err error) error {
	var request *url.Error
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &request):
		return request.Err
	}
	return err
}

type relay struct {
	host   *dispatch.Stdio
	server connection
	// waiting holds, by id, a channel that is closed once a request needs no more waiting for.
	waiting sync.Map
}

// toServer returns once a request is answered, so that the end of input does not cut its answer off.
func (r *relay) toServer(ctx context.Context, message []byte) {
	id, method := gjson.GetBytes(message, "id"), gjson.GetBytes(message, "method").Str
	if method == "notifications/cancelled" {
		r.settle(gjson.GetBytes(message, "params.requestId"))
	}
	if !id.Exists() || method == "" {
		_ = r.server.send(ctx, message) // nobody waits for it, and toHost sees a broken connection
		return
	}
	answered := make(chan struct{})
	r.waiting.Store(id.Raw, answered)
	if err := r.server.send(ctx, message); err != nil {
		r.host.Send(dispatch.ErrorResponse(json.RawMessage(id.Raw), mcp.INTERNAL_ERROR, "bridge: "+withoutURL(ctx, err).Error()))
		r.settle(id)
	}
	// Input is not read during the handshake, and a server may ask something before it answers that.
	if method == "initialize" {
		select {
		case <-time.After(time.Second):
			return
		case <-answered:
		}
	}
	select {
	case <-answered:
	case <-ctx.Done():
	}
}

func (r *relay) toHost(ctx context.Context) error {
	for {
		message, err := r.server.receive(ctx)
		if err != nil {
			return err
		}
		if !json.Valid(message) {
			continue
		}
		r.host.Send(json.RawMessage(message))
		if !gjson.GetBytes(message, "method").Exists() {
			r.settle(gjson.GetBytes(message, "id"))
		}
	}
}

func (r *relay) settle(id gjson.Result) {
	if answered, ok := r.waiting.LoadAndDelete(id.Raw); ok {
		close(answered.(chan struct{}))
	}
}
