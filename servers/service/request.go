package service

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// request is what the gate learns of one HTTP request, check by check.
type request struct {
	identity
	service  *Service
	http     *http.Request
	ctx      context.Context
	reply    *reply
	began    time.Time
	endpoint *endpoint
	message  message
	session  *session // nil in the stateless protocol

	share *semaphore.Weighted // of which a large body has taken some
	taken int64

	result       *tool.Result
	outsideRoots atomic.Bool
	recorded     bool
}

type requestKey struct{}

func withRequest(ctx context.Context, r *request) context.Context {
	return context.WithValue(ctx, requestKey{}, r)
}

func requestIn(ctx context.Context) *request { return ctx.Value(requestKey{}).(*request) }

func (r *request) call(ctx context.Context, server string) *tool.Call {
	call, files := r.service.newCall(r.identity, server)
	files.named = r.http.Header.Get(RootHeader)
	files.refused = &r.outsideRoots
	if r.session != nil {
		files.askClient = func() (string, error) { return r.session.startDir(ctx) }
	}
	return call
}

func (r *request) finish(result tool.Result) tool.Result {
	if result.IsError {
		result.Text = r.roots.Abbreviate(result.Text)
	}
	r.result = &result
	return result
}

func statusOf(result tool.Result) audit.Status {
	switch {
	case result.Refused:
		return audit.Refused
	case result.IsError:
		return audit.Failed
	}
	return audit.OK
}

// message is as much of a JSON-RPC message as the gate needs. The library
// refuses a member that is repeated or in another case, so both read the same.
type message struct {
	body                  []byte
	id                    json.RawMessage
	method, target, input string
	offersRoots           bool
}

func readMessage(body []byte) message {
	m := message{body: bytes.TrimPrefix(body, []byte(textfile.BOM))}
	whole := tool.View(m.body)
	params := whole.Get("params")
	m.id, m.method = dispatch.IDOf(m.body), whole.Get("method").Str
	switch mcp.MCPMethod(m.method) {
	case mcp.MethodToolsCall:
		m.target, m.input = params.Get("name").Str, params.Get("arguments").Raw
	case mcp.MethodResourcesRead:
		m.target = params.Get("uri").Str
	case mcp.MethodInitialize:
		m.input, m.offersRoots = params.Get("clientInfo").Raw, params.Get("capabilities.roots").IsObject()
	}
	// These outlive the request in the audit log's batch, where they must not keep the body.
	for _, text := range []*string{&m.method, &m.target, &m.input} {
		*text = strings.Clone((*text)[:min(len(*text), audit.Window+1)])
	}
	return m
}

// reply is the response writer: it gives up on a client that does not read,
// and keeps the start of the last message for the audit log.
type reply struct {
	http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
	revision string // of the protocol, where the client names it
	onHeader func()
	status   int
	last     string
}

func newReply(w http.ResponseWriter, patience time.Duration) *reply {
	return &reply{ResponseWriter: w, control: http.NewResponseController(w), patience: patience}
}

func (w *reply) WriteHeader(status int) {
	if w.status != 0 {
		return
	}
	w.status = status
	if w.onHeader != nil {
		w.onHeader()
	}
	_ = w.control.SetWriteDeadline(time.Now().Add(w.patience))
	w.ResponseWriter.WriteHeader(status)
}

func (w *reply) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	_ = w.control.SetWriteDeadline(time.Now().Add(w.patience))
	w.last = string(p[:min(len(p), audit.Window)])
	if _, err := w.ResponseWriter.Write(dispatch.ForRevision(p, w.revision)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *reply) Flush()          { _ = w.control.Flush() }
func (w *reply) CanStream() bool { return true }

// outcome summarises a reply that is not a tool's result.
func (w *reply) outcome() (string, audit.Status) {
	text := strings.TrimSpace(w.last)
	last := gjson.Parse(text[max(0, strings.IndexByte(text, '{')):]) // past an event's field names
	failure := last.Get("error.message")
	if failure.Exists() {
		text = failure.Str
	} else if contents := last.Get("result.contents.0"); contents.Exists() {
		_, text, _ = strings.Cut(text, `"text":`) // the string may have no end
	} else if last.Get("result").Exists() {
		text = ""
	}
	switch {
	case w.status == 0:
		return "the client hung up", audit.Failed
	case w.status == http.StatusTooManyRequests:
		return text, audit.RateLimited
	case w.status >= 400 && w.status < 500, strings.HasPrefix(failure.Str, "unknown or forbidden"):
		return text, audit.Refused
	case w.status >= 500 || failure.Exists():
		return text, audit.Failed
	}
	return text, audit.OK
}
