package dispatch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/phrase"
)

// workers take turns at the input. The worker that reads a request passes the turn on
// and answers it itself, so a call waits for no thread to wake and no stack to grow.
type workers struct {
	stdio  *Stdio
	handle func(ctx context.Context, message []byte)
	in     *bufio.Reader
	turn   chan struct{}
	slots  chan struct{} // one is held for each request in flight
	ended  chan error    // nil at the end of input
}

// work starts with the turn. A read cannot be interrupted, so one worker may outlast ctx.
func (w *workers) work(ctx context.Context) {
	for {
		request, err := w.nextRequest(ctx)
		if request != nil {
			select {
			case w.slots <- struct{}{}:
			case <-ctx.Done():
				return
			}
		}
		w.passTurn(ctx, err)
		if request != nil {
			w.handle(ctx, request)
			<-w.slots
		}
		select {
		case <-w.turn:
		case <-ctx.Done():
			return
		}
	}
}

func (w *workers) passTurn(ctx context.Context, end error) {
	switch {
	case errors.Is(end, io.EOF) || ctx.Err() != nil:
		w.ended <- nil
	case end != nil:
		w.ended <- end
	default:
		select {
		case w.turn <- struct{}{}:
		default:
			go w.work(ctx)
		}
	}
}

// nextRequest deals on its way with all that must keep its place in line. The last line can bring both results.
func (w *workers) nextRequest(ctx context.Context) (request []byte, err error) {
	for request == nil && err == nil {
		var l line
		l, err = readLine(w.in, w.stdio.Limit)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case l.tooLong:
			w.stdio.Send(ErrorResponse(l.id, mcp.INVALID_REQUEST,
				fmt.Sprintf("the request is larger than the limit of %s; send less in one call", phrase.Size(int64(w.stdio.Limit)))))
		case len(l.message) == 0:
		case gjson.GetBytes(l.message, "method").Str == "initialize" || !gjson.GetBytes(l.message, "id").Exists():
			w.handle(ctx, l.message)
		default:
			request = l.message
		}
		if err == nil {
			err = w.stdio.failedWrite()
		}
	}
	return request, err
}

// wait returns when no request is in flight, and lets no other start.
func (w *workers) wait() {
	for range mostInFlight {
		w.slots <- struct{}{}
	}
}
