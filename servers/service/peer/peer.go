// Package peer is a stdio server that forwards to another Pantheon's service.
// The token stays in this process and goes to one fixed URL, and no path of
// this machine is sent.
package peer

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/mcp/bridge"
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

	link *link
}

// Serve forwards until input ends or ctx is done.
func (b *Bridge) Serve(ctx context.Context) error {
	if err := b.Peer.Check(); err != nil {
		return err
	}
	relay := &bridge.Relay{Host: dispatch.Stdio{In: b.In, Out: b.Out, Limit: vision.Server().RequestLimit()}, Send: b.send}
	b.link = newLink(b.Peer, relay.Deliver)
	defer b.link.close()
	return relay.Run(ctx)
}

func (b *Bridge) send(ctx context.Context, message []byte) (err error) {
	method := mcp.MCPMethod(gjson.GetBytes(message, "method").Str)
	if !gjson.GetBytes(message, "id").Exists() || method == mcp.MethodInitialize {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, noticePatience)
		defer cancel()
	}
	switch method {
	case mcp.MethodNotificationCancelled, mcp.MethodNotificationRootsListChanged:
		return nil // the relay has hung up, which cancels in every version of the protocol
	case mcp.MethodInitialize:
		// The host's folders mean nothing on the peer.
		message, err = sjson.DeleteBytes(message, "params.capabilities.roots")
	case mcp.MethodToolsCall:
		message, err = b.withImage(message)
	}
	if err != nil {
		return err
	}
	if err := b.link.send(ctx, message); err != nil {
		return fmt.Errorf("the peer %s: %s", b.Peer.Name, strings.ReplaceAll(err.Error(), b.Peer.Token, redact.Mark))
	}
	return nil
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
