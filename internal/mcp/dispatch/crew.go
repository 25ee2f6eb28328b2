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

// crew takes turns at the input. The worker that reads a request passes the turn on
// and answers it itself, so a call waits for no thread to wake and no stack to grow.
type crew struct {
	stdio  *Stdio
	handle func(ctx context.Context, message []byte)
	in     *bufio.Reader
	turn   chan struct{}
	slots  chan struct{} // one is held for each request in flight
	ended  chan error    // nil at the end of input
}

func newCrew(stdio *Stdio, handle func(context.Context, []byte)) *crew {
	return &crew{
		stdio: stdio, handle: handle, in: bufio.NewReaderSize(stdio.In, 32<<10),
		turn: make(chan struct{}), slots: make(chan struct{}, mostInFlight), ended: make(chan error, 1),
	}
}

// work starts with the turn. A read cannot be interrupted, so one worker may outlast ctx.
func (c *crew) work(ctx context.Context) {
	for {
		request, err := c.nextRequest(ctx)
		if request != nil {
			select {
			case c.slots <- struct{}{}:
			case <-ctx.Done():
				return
			}
		}
		c.passTurn(ctx, err)
		if request != nil {
			c.handle(ctx, request)
			<-c.slots
		}
		select {
		case <-c.turn:
		case <-ctx.Done():
			return
		}
	}
}

func (c *crew) passTurn(ctx context.Context, end error) {
	switch {
	case errors.Is(end, io.EOF) || ctx.Err() != nil:
		c.ended <- nil
	case end != nil:
		c.ended <- end
	default:
		select {
		case c.turn <- struct{}{}:
		default:
			go c.work(ctx)
		}
	}
}

// nextRequest deals on its way with all that must keep its place in line. The last line can bring both results.
func (c *crew) nextRequest(ctx context.Context) (request []byte, err error) {
	for request == nil && err == nil {
		var l line
		l, err = readLine(c.in, c.stdio.Limit)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case l.tooLong:
			c.stdio.Send(ErrorResponse(l.id, mcp.INVALID_REQUEST,
				fmt.Sprintf("the request is larger than the limit of %s; send less in one call", phrase.Size(int64(c.stdio.Limit)))))
		case len(l.message) == 0:
		case gjson.GetBytes(l.message, "method").Str == "initialize" || !gjson.GetBytes(l.message, "id").Exists():
			c.handle(ctx, l.message)
		default:
			request = l.message
		}
		if err == nil {
			err = c.stdio.failedWrite()
		}
	}
	return request, err
}

// wait returns when no request is in flight, and lets no other start.
func (c *crew) wait() {
	for range mostInFlight {
		c.slots <- struct{}{}
	}
}
