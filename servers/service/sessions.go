package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	// Hosts rarely close a session, so a client's idlest one makes room for
	// the next. Its owner, if still there, gets 404 and starts another.
	sessionsPerClient = 512
	rootsPatience     = 10 * time.Second
)

// session is a conversation in a protocol from before 2026-07-28. Only the client that began it may use it.
type session struct {
	id, token   string // the token is "" for the local secret
	endpoint    *endpoint
	offersRoots bool
	used        time.Time // under the mutex of sessions
	dir         atomic.Pointer[string]
}

type sessions struct {
	mu   sync.Mutex
	byID map[string]*session
}

func (r *request) findSession() *refusal {
	id := r.http.Header.Get(server.HeaderKeySessionID)
	stateless := mcp.IsModernProtocol(r.http.Header.Get(mcp.HeaderProtocolVersion))
	switch {
	case stateless || r.message.method == string(mcp.MethodInitialize):
		return nil
	case id == "" && r.http.Method == http.MethodPost:
		return nil
	case id == "":
		return refuse(http.StatusBadRequest, "%s needs the %s that initialize gave", r.http.Method, server.HeaderKeySessionID)
	}
	all := &r.service.sessions
	all.mu.Lock()
	defer all.mu.Unlock()
	found := all.byID[id]
	if found == nil || found.token != r.caller.Token || found.endpoint != r.endpoint {
		return refuse(http.StatusNotFound, "the session is not known; initialize again")
	}
	r.session, found.used = found, time.Now()
	if r.message.method == mcp.MethodNotificationRootsListChanged {
		found.dir.Store(nil)
	}
	return nil
}

func (all *sessions) touch(s *session) {
	if s != nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		s.used = time.Now()
	}
}

// add returns the session that must make room, if any.
func (all *sessions) add(s *session) (idlest *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	count := 0
	for _, other := range all.byID {
		if other.token == s.token {
			if count++; idlest == nil || other.used.Before(idlest.used) {
				idlest = other
			}
		}
	}
	if all.byID == nil {
		all.byID = map[string]*session{}
	}
	all.byID[s.id] = s
	if count < sessionsPerClient {
		return nil
	}
	delete(all.byID, idlest.id)
	return idlest
}

// ResolveSessionIdManager lets the library start and end sessions for the request at hand.
func (all *sessions) ResolveSessionIdManager(hr *http.Request) server.SessionIdManager {
	return sessionKeeper{all, requestIn(hr.Context())}
}

type sessionKeeper struct {
	all *sessions
	r   *request
}

func (k sessionKeeper) Generate() string {
	s := &session{id: rand.Text(), token: k.r.caller.Token, endpoint: k.r.endpoint, offersRoots: k.r.message.offersRoots, used: time.Now()}
	if idlest := k.all.add(s); idlest != nil {
		// Only a DELETE makes the library forget its part of a session.
		idlest.endpoint.transport.Handle(noReply{}, &server.HTTPRequest{
			Method: http.MethodDelete, Header: http.Header{server.HeaderKeySessionID: {idlest.id}}, Context: withRequest(context.Background(), k.r),
		})
	}
	return s.id
}

// Validate accepts only what findSession accepted.
func (k sessionKeeper) Validate(id string) (terminated bool, err error) {
	return id != "" && k.r.session == nil, nil
}

func (k sessionKeeper) Terminate(id string) (notAllowed bool, err error) {
	k.all.mu.Lock()
	defer k.all.mu.Unlock()
	delete(k.all.byID, id)
	return false, nil
}

type noReply struct{}

func (noReply) Header() http.Header         { return http.Header{} }
func (noReply) WriteHeader(int)             {}
func (noReply) Write(p []byte) (int, error) { return len(p), nil }
func (noReply) Flush()                      {}
func (noReply) CanStream() bool             { return false }

// startDir is the first folder in the client's roots/list, or "" when it has none.
func (s *session) startDir(ctx context.Context) (string, error) {
	if !s.offersRoots {
		return "", nil
	}
	if dir := s.dir.Load(); dir != nil {
		return *dir, nil
	}
	ctx, cancel := context.WithTimeout(ctx, rootsPatience)
	defer cancel()
	listed, err := s.endpoint.protocol.RequestRoots(ctx, mcp.ListRootsRequest{})
	if err != nil {
		return "", fmt.Errorf("the client did not answer roots/list (%w); name a root in the %s header", err, RootHeader)
	}
	var dir string
	for _, root := range listed.Roots {
		if path, ok := paths.FromFileURI(root.URI); ok {
			dir = path
			break
		}
	}
	s.dir.Store(&dir)
	return dir, nil
}
