package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// The bytes of large bodies that may be in memory at once. Images have their own
// share, so that nothing else waits behind one; a small body waits for none.
const (
	textBytesInFlight  = 8 << 20
	imageBytesInFlight = 40 << 20
)

// room is taken before a large body is read, and given back when its request is answered.
type room struct{ text, images *semaphore.Weighted }

func newRoom() room {
	return room{semaphore.NewWeighted(textBytesInFlight), semaphore.NewWeighted(imageBytesInFlight)}
}

// readBody also checks the rate: for a small body once its method is known, and for a large one first.
func (r *request) readBody() *refusal {
	if r.http.Method != http.MethodPost {
		return r.checkRate(false)
	}
	var start []byte
	if r.http.ContentLength <= dispatch.LargeMessage { // or is not known
		var err error
		if start, err = io.ReadAll(io.LimitReader(r.http.Body, dispatch.LargeMessage+1)); err != nil {
			return r.unread(err)
		}
		if len(start) <= dispatch.LargeMessage {
			r.message = readMessage(start)
			method := mcp.MCPMethod(r.message.method)
			return r.checkRate(method == mcp.MethodToolsCall || method == mcp.MethodResourcesRead)
		}
	}
	body, refused := r.readLarge(start)
	if refused != nil {
		r.reply.Header().Set("Connection", "close")
		return refused
	}
	r.message = readMessage(body)
	if limit := r.bodyLimit(cmp.Or(r.message.target, "none")); int64(len(body)) > limit {
		return tooLarge(limit)
	}
	if r.message.method == string(mcp.MethodSubscriptionsListen) || dispatch.IsBatch(r.message.body) {
		return tooLarge(dispatch.LargeMessage) // the one would keep its room for weeks, and the other need it twice
	}
	var err error
	if r.ctx, r.message.body, err = dispatch.Lighten(r.ctx, r.message.body); err != nil {
		return refuse(http.StatusOK, "%v", err) // as the library answers a request that is not valid
	}
	return nil
}

func (r *request) readLarge(start []byte) ([]byte, *refusal) {
	size, limit := r.http.ContentLength, r.bodyLimit("")
	if size > limit {
		return nil, tooLarge(limit)
	}
	if refused := r.checkRate(true); refused != nil {
		return nil, refused
	}
	if size < 0 {
		size = limit
	}
	if refused := r.awaitRoom(size); refused != nil {
		return nil, refused
	}
	// Made once at its full size; the system gives memory only to the part that is filled.
	body := bytes.NewBuffer(append(make([]byte, 0, size+1+bytes.MinRead), start...))
	if _, err := body.ReadFrom(io.LimitReader(r.http.Body, size+1-int64(len(start)))); err != nil {
		return nil, r.unread(err)
	}
	if int64(body.Len()) > limit {
		return nil, tooLarge(limit)
	}
	return body.Bytes(), nil
}

// bodyLimit is the most that the caller may send to the named tool, or with "" to any.
func (r *request) bodyLimit(name string) int64 {
	limit := tool.DefaultMaxRequestBytes
	for _, server := range r.endpoint.servers {
		if server.RequestLimit() > limit && slices.ContainsFunc(server.Tools, func(t tool.Tool) bool {
			return (name == "" || name == t.Name) && r.caller.MayCall(server, t, tool.Full)
		}) {
			limit = server.RequestLimit()
		}
	}
	return int64(limit)
}

func (r *request) awaitRoom(size int64) *refusal {
	share, patience := r.service.room.text, 3*r.service.patience
	if size > tool.DefaultMaxRequestBytes {
		share = r.service.room.images
	}
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	if share.Acquire(ctx, size) != nil {
		r.reply.Header().Set("Retry-After", "5")
		return refuse(http.StatusServiceUnavailable, "the service was busy with other large requests for %v; try again", patience)
	}
	r.share, r.taken = share, size
	_ = r.reply.control.SetReadDeadline(time.Now().Add(patience)) // the wait was not the client's doing
	return nil
}

func (r *request) releaseBody() {
	if r.share == nil {
		return
	}
	r.message, r.ctx = message{}, r.http.Context()
	if r.share == r.service.room.images {
		debug.FreeOSMemory() // or the next image would lie beside this one's remains
	}
	r.share.Release(r.taken)
}

func tooLarge(limit int64) *refusal {
	advice := "send less in one call"
	if limit == tool.DefaultMaxRequestBytes {
		advice += ". Only a call to a vision tool, by a token that may use it, can be larger"
	}
	return refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %s; %s", phrase.Size(limit), advice)
}

func (r *request) unread(err error) *refusal {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return refuse(http.StatusRequestTimeout, "the body did not arrive within %v", 3*r.service.patience)
	}
	return refuse(http.StatusBadRequest, "the body was cut short")
}
