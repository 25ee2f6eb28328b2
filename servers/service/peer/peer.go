// Package peer is a stdio server that forwards to another Pantheon's service.
// The token stays in this process and goes to one fixed URL, and no path of
// this machine is sent.
package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/servers/vision"
)

// noticePatience bounds a message that later ones wait for, such as the handshake.
const noticePatience = 15 * time.Second

// Bridge is one host's conversation with a peer.
type Bridge struct {
	In   io.Reader
	Out  io.Writer
	Peer servicestate.TrustedPeer
	// Files gives this machine's approved roots as they are now.
	Files func() (tool.Files, error)

	host    dispatch.Stdio
	link    *link
	pending sync.Map // a request's id, to a pointer to its context.CancelCauseFunc
}

var errWithdrawn = errors.New("the host cancelled the request")

// Serve forwards until input ends or ctx is done.
func (b *Bridge) Serve(ctx context.Context) error {
	if err := b.Peer.Check(); err != nil {
		return err
	}
	b.host = dispatch.Stdio{In: b.In, Out: b.Out, Limit: vision.Server().RequestLimit()}
	b.link = newLink(b.Peer, func(message []byte) { b.host.Send(json.RawMessage(message)) })
	defer b.link.close()
	return b.host.Each(ctx, b.forward)
}

func (b *Bridge) forward(ctx context.Context, message []byte) {
	if !gjson.ValidBytes(message) {
		b.host.Send(dispatch.ErrorResponse(nil, mcp.PARSE_ERROR, "the message is not JSON"))
		return
	}
	id, method := gjson.GetBytes(message, "id").Raw, mcp.MCPMethod(gjson.GetBytes(message, "method").Str)
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if id == "" || method == mcp.MethodInitialize {
		defer time.AfterFunc(noticePatience, func() { cancel(nil) }).Stop()
	}
	isRequest := id != "" && method != ""
	if isRequest {
		// The host has its answer before we return, and may have used the id again by then.
		b.pending.Store(id, &cancel)
		defer b.pending.CompareAndDelete(id, &cancel)
	}
	var err error
	switch method {
	case mcp.MethodNotificationCancelled:
		// Hanging up cancels in every version of the protocol.
		if hangUp, found := b.pending.LoadAndDelete(gjson.GetBytes(message, "params.requestId").Raw); found {
			(*hangUp.(*context.CancelCauseFunc))(errWithdrawn)
		}
		return
	case mcp.MethodNotificationRootsListChanged:
		return
	case mcp.MethodInitialize:
		// The host's folders mean nothing on the peer.
		message, err = sjson.DeleteBytes(message, "params.capabilities.roots")
	case mcp.MethodToolsCall:
		message, err = b.withImage(message)
	}
	if err == nil {
		if err = b.link.send(call, message); err != nil {
			err = fmt.Errorf("the peer %s: %w", b.Peer.Name, err)
		}
	}
	if isRequest && err != nil && !errors.Is(context.Cause(call), errWithdrawn) {
		b.host.Send(failure(id, method, strings.ReplaceAll(err.Error(), b.Peer.Token, redact.Mark)))
	}
}

// withImage puts an image's bytes in place of its path.
func (b *Bridge) withImage(message []byte) ([]byte, error) {
	const argument = "params.arguments.path"
	source := gjson.GetBytes(message, argument)
	if !strings.HasPrefix(gjson.GetBytes(message, "params.name").Str, "vision_") || source.Type != gjson.String {
		return message, nil
	}
	files, err := b.Files()
	if err != nil {
		return nil, err
	}
	portable, err := vision.Portable(files, source.Str)
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(message, argument, portable)
}

// failure answers a tool call with a result, which a model gets to read.
func failure(id string, method mcp.MCPMethod, text string) any {
	if method != mcp.MethodToolsCall {
		return dispatch.ErrorResponse(json.RawMessage(id), mcp.INTERNAL_ERROR, text)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return json.RawMessage(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":%s}]}}`, id, quoted))
}
