// Package bridge offers a remote MCP server on stdio, for the transports that
// OpenCode lacks: WebSocket and HTTP+SSE. Messages pass both ways unread.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/redact"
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
	relay := &Relay{Host: dispatch.Stdio{In: in, Out: out, Limit: maxMessage}}
	// Not the request's context: a WebSocket closes when a write is cancelled.
	relay.Send = func(_ context.Context, message []byte) error {
		if err := server.send(ctx, message); err != nil {
			return fmt.Errorf("bridge: %w", withoutURL(ctx, err))
		}
		return nil
	}
	hungUp := make(chan error, 1)
	go func() {
		message, err := server.receive(ctx)
		for ; err == nil; message, err = server.receive(ctx) {
			relay.Deliver(message)
		}
		if ctx.Err() == nil {
			hungUp <- fmt.Errorf("the server hung up: %w", withoutURL(ctx, err))
		}
		stop(nil)
	}()
	err = relay.Run(ctx)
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
	return cmp.Or(context.Cause(ctx), redact.WithoutURL(err))
}
