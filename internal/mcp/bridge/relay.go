package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
)

var errWithdrawn = errors.New("the host cancelled the request")

// Relay is the host's side of a conversation with a server elsewhere.
type Relay struct {
	Host dispatch.Stdio
	// Send passes a message on; its context ends when the host cancels that request.
	// What the server says, then or later, goes to Deliver.
	Send func(ctx context.Context, message []byte) error

	waiting sync.Map // by the key of its id, each *request that has no answer yet
}

type request struct {
	answered chan struct{}
	cancel   context.CancelCauseFunc
}

// Run relays until input ends or ctx is done.
func (r *Relay) Run(ctx context.Context) error { return r.Host.Each(ctx, r.forward) }

// Deliver gives the host a message from the server.
func (r *Relay) Deliver(message []byte) {
	if !json.Valid(message) {
		return
	}
	// The host may use the id again as soon as it has the answer.
	if !gjson.GetBytes(message, "method").Exists() {
		if waiting, found := r.waiting.LoadAndDelete(dispatch.KeyOf(gjson.GetBytes(message, "id"))); found {
			defer close(waiting.(*request).answered)
		}
	}
	r.Host.Send(json.RawMessage(message))
}

// forward returns once a request is answered, so that the end of input does not cut its answer off.
func (r *Relay) forward(ctx context.Context, message []byte) {
	if !gjson.ValidBytes(message) {
		r.Host.Send(dispatch.ErrorResponse(nil, mcp.PARSE_ERROR, "the message is not JSON"))
		return
	}
	id, method := gjson.GetBytes(message, "id"), mcp.MCPMethod(gjson.GetBytes(message, "method").Str)
	if method == mcp.MethodNotificationCancelled {
		if waiting, found := r.waiting.LoadAndDelete(dispatch.KeyOf(gjson.GetBytes(message, "params.requestId"))); found {
			waiting.(*request).cancel(errWithdrawn)
		}
	}
	if !id.Exists() || method == "" {
		_ = r.Send(ctx, message) // nobody waits for it
		return
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	pending := &request{make(chan struct{}), cancel}
	r.waiting.Store(dispatch.KeyOf(id), pending)
	defer r.waiting.CompareAndDelete(dispatch.KeyOf(id), pending)
	if err := r.Send(ctx, message); err != nil && !errors.Is(context.Cause(ctx), errWithdrawn) {
		r.Deliver(failure(id.Raw, method, err.Error()))
	}
	// Input is not read during the handshake, and a server may ask something before it answers that.
	if method == mcp.MethodInitialize {
		defer time.AfterFunc(time.Second, func() { cancel(nil) }).Stop()
	}
	select {
	case <-pending.answered:
	case <-ctx.Done():
	}
}

// failure answers a tool call with a result, which a model gets to read.
func failure(id string, method mcp.MCPMethod, text string) []byte {
	if method != mcp.MethodToolsCall {
		return dispatch.ErrorResponse(json.RawMessage(id), mcp.INTERNAL_ERROR, text)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":%s}]}}`, id, quoted)
}
