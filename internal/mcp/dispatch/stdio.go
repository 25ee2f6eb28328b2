package dispatch

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

const (
	mostInFlight = 64
	// At the end of input, calls get this long to finish, and as long again
	// once cancelled. Hosts send SIGTERM two seconds after closing stdin.
	lastCallsGrace = 900 * time.Millisecond
)

// Stdio is a conversation in newline-delimited JSON-RPC. The library has one
// too, but that has no line limit and cancels `echo request | pantheon serve`.
type Stdio struct {
	In    io.Reader
	Out   io.Writer
	Limit int // bytes in one line

	mu       sync.Mutex
	writeErr error
	revision atomic.Value // a string, once the client has named one
}

// Serve answers with a protocol server until input ends or ctx is done.
func (s *Stdio) Serve(ctx context.Context, protocol *server.MCPServer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	session := &stdioSession{notifications: make(chan mcp.JSONRPCNotification, mostInFlight), flushes: make(chan chan struct{})}
	if err := protocol.RegisterSession(ctx, session); err != nil {
		return err
	}
	go session.relay(ctx, s.Send)
	answer := func(request context.Context, message []byte) any {
		request, light, err := Lighten(request, message)
		if err != nil {
			return ErrorResponse(IDOf(message), mcp.INVALID_REQUEST, err.Error())
		}
		response := protocol.HandleMessage(request, light)
		if bytes.Contains(light, []byte("progressToken")) || bytes.Contains(light, []byte(mcp.MethodSubscriptionsListen)) {
			session.flush(ctx)
		}
		return response
	}
	return s.Each(protocol.WithContext(ctx, session), func(ctx context.Context, message []byte) {
		if IsBatch(message) {
			s.answerBatch(ctx, message, answer)
		} else if response := answer(ctx, message); response != nil {
			s.Send(response)
		}
	})
}

func (s *Stdio) answerBatch(ctx context.Context, batch []byte, answer func(context.Context, []byte) any) {
	members, err := SplitBatch(batch, s.spoken())
	if err != nil {
		s.Send(ErrorResponse(nil, mcp.INVALID_REQUEST, err.Error()))
		return
	}
	var responses []any
	for _, member := range members {
		if response := answer(ctx, member); response != nil {
			responses = append(responses, response)
		}
	}
	if len(responses) > 0 {
		s.Send(responses)
	}
}

func (s *Stdio) spoken() string {
	revision, _ := s.revision.Load().(string)
	return revision
}

// Each calls handle for every message until input ends or ctx is done. Requests
// run side by side; the handshake and notifications keep their place in line.
func (s *Stdio) Each(ctx context.Context, handle func(ctx context.Context, message []byte)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers := &workers{
		stdio: s, handle: handle, in: bufio.NewReaderSize(s.In, 32<<10),
		turn: make(chan struct{}), queue: newQueue(ctx), ended: make(chan error, 1),
	}
	go workers.work(ctx)
	ended := make(chan struct{})
	done := make(chan error, 1)
	go func() {
		var err error
		select {
		case err = <-workers.ended:
		case <-ctx.Done():
		}
		if err == nil {
			workers.queue.awaitStarted()
		}
		close(ended)
		workers.queue.awaitFinished()
		done <- err
	}()
	select {
	case <-ctx.Done():
	case <-ended:
		defer time.AfterFunc(lastCallsGrace, cancel).Stop()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(lastCallsGrace):
		return nil
	}
}

// Send writes one message. It is safe to call from several goroutines.
func (s *Stdio) Send(message any) {
	encoded, err := json.Marshal(message)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		_, err = s.Out.Write(append(ForRevision(encoded, s.spoken()), '\n'))
	}
	if s.writeErr == nil {
		s.writeErr = err
	}
}

func (s *Stdio) failedWrite() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeErr
}

// IDOf is a message's id, or nil.
func IDOf(message []byte) json.RawMessage {
	if id := json.RawMessage(gjson.GetBytes(message, "id").Raw); json.Valid(id) {
		return id
	}
	return nil
}

// ErrorResponse is a JSON-RPC error for the request with the given id, which may be nil.
func ErrorResponse(id json.RawMessage, code int, message string) json.RawMessage {
	if len(id) == 0 {
		id = json.RawMessage("null")
	}
	text, _ := json.Marshal(message) // a string always encodes
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, text)
}

type stdioSession struct {
	notifications chan mcp.JSONRPCNotification
	flushes       chan chan struct{}
}

func (s *stdioSession) relay(ctx context.Context, send func(any)) {
	for {
		select {
		case notification := <-s.notifications:
			send(notification)
		case sent := <-s.flushes:
			for range len(s.notifications) {
				send(<-s.notifications)
			}
			close(sent)
		case <-ctx.Done():
			return
		}
	}
}

// flush keeps a result behind the notifications of its request.
func (s *stdioSession) flush(ctx context.Context) {
	sent := make(chan struct{})
	select {
	case s.flushes <- sent:
		<-sent
	case <-ctx.Done():
	}
}

func (*stdioSession) SessionID() string { return "stdio" }
func (*stdioSession) Initialize()       {}
func (*stdioSession) Initialized() bool { return true }

func (s *stdioSession) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }
