package service

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

// refusal is a request that stops at the gate.
type refusal struct {
	status  int
	message string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func (s *Service) serveHTTP(w http.ResponseWriter, hr *http.Request) {
	r := &request{service: s, http: hr, began: time.Now(), reply: newReply(w, 3*s.patience), ctx: hr.Context()}
	r.reply.revision = hr.Header.Get(mcp.HeaderProtocolVersion)
	// This also bounds the draining of a body that we refuse unread.
	_ = r.reply.control.SetReadDeadline(r.began.Add(3 * s.patience))
	if hr.URL.Path == "/health" && (hr.Method == http.MethodGet || hr.Method == http.MethodHead) && r.checkHost() == nil {
		s.health(r.reply)
		return
	}
	defer r.releaseBody()
	for _, check := range [...]func() *refusal{r.checkHost, r.authenticate, r.route, r.readBody, r.findSession, r.checkAudit} {
		if refused := check(); refused != nil {
			r.answerRefusal(refused)
			r.record()
			return
		}
	}
	_ = r.reply.control.SetReadDeadline(time.Time{})
	if dispatch.IsBatch(r.message.body) {
		r.forwardBatch()
	} else {
		r.forward()
	}
}

func (s *Service) health(w *reply) {
	w.Header().Set("Content-Type", "application/json")
	status := "ok"
	if s.Audit.Failing() {
		status = "degraded"
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintf(w, "{\"status\":%q}\n", status)
}

// checkHost stops a web page from reaching the service through a name that its author controls.
func (r *request) checkHost() *refusal {
	s, host := r.service, (&url.URL{Host: r.http.Host}).Hostname()
	if !servicestate.IsLoopback(host) && (s.public == nil || !strings.EqualFold(host, s.public.Hostname())) &&
		(s.certificate == nil || s.certificate.VerifyHostname(host) != nil) {
		return refuse(http.StatusForbidden, "the service does not answer to the Host %.100q; behind a proxy, start it with --public-url", host)
	}
	for _, origin := range r.http.Header.Values("Origin") {
		if !strings.EqualFold(origin, s.Settings.URL(r.http.Host)) &&
			(s.public == nil || !strings.EqualFold(origin, s.public.Scheme+"://"+s.public.Host)) {
			return refuse(http.StatusForbidden, "the Origin %.100q is not the service's own", origin)
		}
	}
	return nil
}

func (r *request) route() *refusal {
	if r.endpoint = r.service.endpoints[strings.TrimSuffix(r.http.URL.Path, "/")]; r.endpoint == nil {
		known := slices.DeleteFunc(slices.Sorted(maps.Keys(r.service.endpoints)), func(path string) bool { return strings.Contains(path, "pantheon-") })
		return refuse(http.StatusNotFound, "nothing is served at this path; there are %s", strings.Join(known, ", "))
	}
	if !slices.Contains([]string{http.MethodPost, http.MethodGet, http.MethodDelete}, r.http.Method) {
		r.reply.Header().Set("Allow", "GET, POST, DELETE")
		return refuse(http.StatusMethodNotAllowed, "MCP uses POST, GET and DELETE")
	}
	return nil
}

// checkAudit does no work that it could not record.
func (r *request) checkAudit() *refusal {
	if !r.service.Audit.Failing() {
		return nil
	}
	err := r.service.Audit.Record(audit.Entry{Time: time.Now(), Client: servicestate.LocalClient, Method: "audit/resumed",
		Status: audit.Failed, Output: "entries before this one could not be written"})
	if failure, ok := errors.AsType[*database.Error](err); ok {
		return refuse(http.StatusServiceUnavailable, "the service's audit log %s, so nothing is served. %s", failure.Problem(), failure.Remedy())
	}
	return r.service.trouble(err)
}

// trouble keeps the service's own paths in its log, and from the client.
func (s *Service) trouble(err error) *refusal {
	if err == nil {
		return nil
	}
	s.log.Print(err)
	return refuse(http.StatusServiceUnavailable, "the service cannot use its own files; its owner can see why with `pantheon service logs`")
}

func (r *request) answerRefusal(refused *refusal) {
	r.reply.Header().Set("Content-Type", "application/json")
	if refused.status == http.StatusUnauthorized {
		r.reply.Header().Set("WWW-Authenticate", `Bearer realm="pantheon"`)
	}
	r.reply.WriteHeader(refused.status)
	_, _ = r.reply.Write(append(dispatch.ErrorResponse(r.message.id, mcp.INVALID_REQUEST, refused.message), '\n'))
}

// forward hands the request to the protocol library.
func (r *request) forward() {
	if r.session == nil && r.message.method == string(mcp.MethodNotificationCancelled) {
		// The library would look the id up among every sessionless client's calls. They cancel by hanging up.
		r.reply.WriteHeader(http.StatusAccepted)
		r.record()
		return
	}
	ctx := withRequest(r.ctx, r)
	if r.http.Method == http.MethodGet || r.message.method == string(mcp.MethodSubscriptionsListen) {
		// A stream may stay open for weeks, so it is recorded when it opens.
		r.reply.onHeader = r.record
		var stop func()
		ctx, stop = r.whileAuthorised(ctx)
		defer stop()
	}
	r.endpoint.transport.Handle(r.reply, &server.HTTPRequest{
		Method: r.http.Method, URL: r.http.URL, Header: r.http.Header, Body: r.message.body, Context: ctx,
	})
	r.record()
}

// record writes the request's one entry. A plain reply is complete only when
// the handler returns, so its entry is committed before the client has it.
func (r *request) record() {
	if r.recorded {
		return
	}
	r.recorded = true
	address, _, _ := net.SplitHostPort(r.http.RemoteAddr)
	entry := audit.Entry{
		Time: r.began, Client: r.caller.Client, Token: r.caller.Token, Address: address, Endpoint: r.http.URL.Path,
		Method: cmp.Or(r.message.method, r.http.Method), Target: r.message.target, Input: r.message.input,
		DurationMS: float64(time.Since(r.began).Microseconds()) / 1000, HTTPStatus: r.reply.status,
	}
	if r.result != nil {
		entry.Output, entry.Cost, entry.Status = r.result.Text, r.result.Cost, statusOf(*r.result)
	} else {
		entry.Output, entry.Status = r.reply.outcome()
	}
	if entry.Status == audit.Failed && r.outsideRoots.Load() {
		entry.Status = audit.Refused
	}
	wasFailing := r.service.Audit.Failing()
	if err := r.service.Audit.Record(entry); err != nil && !wasFailing {
		r.service.log.Printf("requests are refused until this is mended: %v", err)
	}
}
