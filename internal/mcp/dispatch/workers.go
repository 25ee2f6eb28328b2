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
	queue  *queue
	ended  chan error // nil at the end of input
}

// work starts with the turn. A read cannot be interrupted, so one worker may outlast ctx.
func (w *workers) work(ctx context.Context) {
	for {
		r, err := w.nextRequest(ctx)
		w.passTurn(ctx, err)
		for ; r != nil; r = w.queue.finish(r) {
			w.handle(r.ctx, r.message)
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

// nextRequest returns one that may start, and deals on its way with all that must keep
// its place in line. The last line can bring both results.
func (w *workers) nextRequest(ctx context.Context) (r *request, err error) {
	for r == nil && err == nil {
		var l line
		l, err = readLine(w.in, w.stdio.Limit)
		method, id := mcp.MCPMethod(gjson.GetBytes(l.message, "method").Str), gjson.GetBytes(l.message, "id")
		if method == mcp.MethodInitialize || w.stdio.spoken() == "" {
			w.stdio.revision.Store(revisionOf(l.message))
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case l.tooLong:
			w.stdio.Send(ErrorResponse(l.id, mcp.INVALID_REQUEST,
				fmt.Sprintf("the request is larger than the limit of %s; send less in one call", phrase.Size(int64(w.stdio.Limit)))))
		case len(l.message) == 0:
		case IsBatch(l.message):
			r = w.queue.add(l.message, "", &w.queue.calls)
		case method == mcp.MethodInitialize || !id.Exists():
			w.handle(ctx, l.message)
			if method == mcp.MethodNotificationCancelled {
				w.queue.cancel(KeyOf(gjson.GetBytes(l.message, "params.requestId")))
			}
		case method == "": // an answer, for which a call may be waiting; its id is the server's
			r = w.queue.add(l.message, "", &w.queue.others)
		case method == mcp.MethodPing:
			r = w.queue.add(l.message, KeyOf(id), &w.queue.others)
		default:
			r = w.queue.add(l.message, KeyOf(id), &w.queue.calls)
		}
		if err == nil {
			err = w.stdio.failedWrite()
		}
	}
	return r, err
}

// KeyOf tells one request's id from every other.
func KeyOf(id gjson.Result) string { return id.Type.String() + id.String() }
