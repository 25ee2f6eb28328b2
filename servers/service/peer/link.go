package peer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/bridge"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/process"
)

const (
	connectPatience = 10 * time.Second
	initialized     = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

var errSessionLost = errors.New("it no longer knows this session")

// link is the HTTP side. The library's client hides why a request was refused, and follows redirects.
type link struct {
	peer      servicestate.TrustedPeer
	transport *http.Transport // used without a client, so a redirect is never followed
	deliver   func(message []byte)
	lifetime  context.Context
	end       context.CancelFunc

	mu        sync.Mutex // held through a handshake
	handshake []byte
	current   session
}

// session is empty in the stateless protocol.
type session struct{ id, version string }

func newLink(peer servicestate.TrustedPeer, deliver func([]byte)) *link {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if peer.Authority != "" {
		secure.RootCAs = x509.NewCertPool()
		secure.RootCAs.AppendCertsFromPEM([]byte(peer.Authority))
	}
	l := &link{peer: peer, deliver: deliver, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectPatience}).DialContext,
		TLSClientConfig: secure, TLSHandshakeTimeout: connectPatience, IdleConnTimeout: time.Minute,
	}}
	l.lifetime, l.end = context.WithCancel(context.Background())
	return l
}

func (l *link) close() {
	l.end()
	if open := l.session(); open.id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = l.exchange(ctx, http.MethodDelete, open, nil, func([]byte) {})
	}
	l.transport.CloseIdleConnections()
}

func (l *link) session() session {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// send delivers all that the peer says in answer. After the peer's restart it shakes hands again.
func (l *link) send(ctx context.Context, message []byte) error {
	if gjson.GetBytes(message, "method").Str == string(mcp.MethodInitialize) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.handshake = message
		return l.open(ctx, l.deliver)
	}
	used := l.session()
	_, err := l.exchange(ctx, http.MethodPost, used, message, l.deliver)
	if !errors.Is(err, errSessionLost) {
		return err
	}
	if err := l.reopen(ctx, used); err != nil {
		return err
	}
	_, err = l.exchange(ctx, http.MethodPost, l.session(), message, l.deliver)
	return err
}

func (l *link) open(ctx context.Context, deliver func([]byte)) error {
	var result gjson.Result
	id, err := l.exchange(ctx, http.MethodPost, session{}, l.handshake, func(message []byte) {
		result = gjson.GetBytes(message, "result")
		deliver(message)
	})
	if err != nil {
		return err
	}
	l.current = session{id, result.Get("protocolVersion").Str}
	if id != "" && result.Get("capabilities.tools.listChanged").Bool() {
		go l.listen(l.current)
	}
	return nil
}

func (l *link) reopen(ctx context.Context, lost session) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != lost {
		return nil // another request got there first
	}
	ctx, cancel := context.WithTimeout(ctx, noticePatience)
	defer cancel()
	err := l.open(ctx, func([]byte) {})
	if err == nil {
		_, err = l.exchange(ctx, http.MethodPost, l.current, []byte(initialized), l.deliver)
	}
	return err
}

// listen passes on what the peer says unasked, for as long as the session is the current one.
func (l *link) listen(s session) {
	for pause := time.Second; l.session() == s; pause = min(2*pause, time.Minute) {
		if _, err := l.exchange(l.lifetime, http.MethodGet, s, nil, l.deliver); errors.Is(err, errSessionLost) {
			_ = l.reopen(l.lifetime, s) // a failure is tried again
		}
		if process.Sleep(l.lifetime, pause) != nil {
			return
		}
	}
}

// exchange makes one HTTP request, and returns the session id in its reply.
func (l *link) exchange(ctx context.Context, method string, s session, message []byte, deliver func([]byte)) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, l.peer.URL, bytes.NewReader(message))
	if err != nil {
		return "", err
	}
	l.setHeaders(request.Header, s, message)
	response, err := l.transport.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "", fmt.Errorf("%w; if its authority is private, add the peer again with --ca-cert FILE", err)
	}
	if err != nil {
		return "", fmt.Errorf("%s does not answer (%w); is its service running?", l.peer.URL, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && s.id != "":
		return "", errSessionLost
	case status >= 300 && status < 400:
		return "", fmt.Errorf("%s redirects, and the token follows no redirect; add the peer again with its final URL", l.peer.URL)
	case status >= 400:
		return "", refusal(response, deliver)
	}
	id := gjson.GetBytes(message, "id")
	awaited := id.Exists() && gjson.GetBytes(message, "method").Exists()
	err = bridge.EachMessage(response, func(answer []byte) {
		awaited = awaited && (gjson.GetBytes(answer, "method").Exists() || gjson.GetBytes(answer, "id").String() != id.String())
		deliver(answer)
	})
	if !awaited {
		return response.Header.Get(server.HeaderKeySessionID), nil
	}
	return "", cmp.Or(err, fmt.Errorf("%s gave no answer; is it the URL of an MCP endpoint?", l.peer.URL))
}

func (l *link) setHeaders(header http.Header, s session, message []byte) {
	params := gjson.GetBytes(message, "params")
	version := cmp.Or(params.Get("_meta."+gjson.Escape(mcp.MetaKeyProtocolVersion)).Str, s.version)
	for name, value := range mcp.StandardHeaders(version, mcp.MCPMethod(gjson.GetBytes(message, "method").Str), json.RawMessage(params.Raw)) {
		header.Set(name, value)
	}
	for name, value := range map[string]string{
		"Authorization": "Bearer " + l.peer.Token, "Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		mcp.HeaderProtocolVersion: version, server.HeaderKeySessionID: s.id, servicestate.RootHeader: l.peer.Root,
	} {
		if value != "" {
			header.Set(name, value)
		}
	}
}

// refusal explains the gate's answer. The stateless protocol also gives its
// own errors a status; those are the host's to read.
func refusal(response *http.Response, deliver func([]byte)) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	cause := gjson.GetBytes(body, "error")
	if code := cause.Get("code"); code.Exists() && code.Int() != mcp.INVALID_REQUEST && json.Valid(body) && gjson.GetBytes(body, "id").Value() != nil {
		deliver(body)
		return nil
	}
	return fmt.Errorf("%d %s: %.500s", response.StatusCode, http.StatusText(response.StatusCode), cmp.Or(cause.Get("message").Str, "is the URL right?"))
}
