package bridge

import (
	"context"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
)

// socket carries one message in each text frame.
type socket struct{ conn *websocket.Conn }

func dialSocket(ctx context.Context, client *http.Client, target *url.URL, headers http.Header) (connection, error) {
	options := &websocket.DialOptions{HTTPClient: client, HTTPHeader: headers, Subprotocols: []string{"mcp"}}
	conn, response, err := websocket.Dial(ctx, target.String(), options) //nolint:bodyclose // the connection owns it
	if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, refusal(response)
	}
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxMessage)
	return socket{conn}, nil
}

func (s socket) send(ctx context.Context, message []byte) error {
	return s.conn.Write(ctx, websocket.MessageText, message)
}

func (s socket) receive(ctx context.Context) ([]byte, error) {
	_, message, err := s.conn.Read(ctx)
	return message, err
}

func (s socket) Close() error { return s.conn.CloseNow() }
