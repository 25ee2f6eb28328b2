package service

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
)

const eventStream = "text/event-stream"

// forwardBatch takes each message through the gate as a request of its own, so that
// each is limited and audited. Their answers form one stream of events.
func (r *request) forwardBatch() {
	members, err := dispatch.SplitBatch(r.message.body, r.http.Header.Get(mcp.HeaderProtocolVersion))
	if err != nil {
		r.answerRefusal(refuse(http.StatusBadRequest, "%v", err))
		r.record()
		return
	}
	for _, member := range members {
		one := r.http.Clone(r.ctx)
		one.Body, one.ContentLength = io.NopCloser(bytes.NewReader(member)), int64(len(member))
		r.service.serveHTTP(&memberReply{batch: r.reply, header: http.Header{}}, one)
	}
	r.reply.WriteHeader(http.StatusAccepted) // unless one had an answer
}

// memberReply puts what one message of a batch is answered into the batch's stream.
type memberReply struct {
	batch  *reply
	header http.Header
}

func (m *memberReply) Header() http.Header { return m.header }
func (m *memberReply) WriteHeader(int)     {}
func (m *memberReply) Flush()              {}

func (m *memberReply) Write(p []byte) (n int, err error) {
	m.batch.Header().Set("Content-Type", eventStream)
	defer m.batch.Flush()
	switch kind := m.header.Get("Content-Type"); {
	case strings.HasPrefix(kind, eventStream):
		return m.batch.Write(p)
	case strings.HasPrefix(kind, "application/json"): // written whole, on one line
		_, err = fmt.Fprintf(m.batch, "event: message\ndata: %s\n\n", bytes.TrimSpace(p))
	}
	return len(p), err
}
