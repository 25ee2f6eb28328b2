package service

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

// identity is a caller, and the service's state as it was when the call came.
type identity struct {
	caller tool.Caller
	roots  servicestate.Roots
	output string
	setups servicestate.Servers
}

func (r *request) authenticate() (refused *refusal) {
	r.identity, refused = r.service.identify(r.http)
	return refused
}

func (s *Service) identify(hr *http.Request) (identity, *refusal) {
	bearer, refused := bearerOf(hr.Header)
	if refused != nil {
		return identity{}, refused
	}
	access, err := s.access()
	if err != nil {
		return identity{}, s.trouble(err)
	}
	if grant, known := access.Token(bearer); known {
		return s.identityOf(grant, access)
	}
	secret, err := s.secret()
	if err != nil {
		return identity{}, s.trouble(err)
	}
	// A proxy on this machine connects from loopback too, but says whom it speaks for.
	proxied := hr.Header.Get("Forwarded")+hr.Header.Get("X-Forwarded-For")+hr.Header.Get("X-Real-IP") != ""
	if s.Settings.TokensOnly() || proxied {
		return identity{}, refuse(http.StatusUnauthorized, "the bearer is unknown or revoked, and the local secret is not accepted here; get one with `pantheon service token create`")
	}
	if subtle.ConstantTimeCompare([]byte(bearer), []byte(secret)) != 1 {
		return identity{}, refuse(http.StatusUnauthorized, "the bearer is unknown or revoked; get one with `pantheon service token create`")
	}
	return s.identityOf(localGrant(), access)
}

func localGrant() servicestate.Grant {
	return servicestate.Grant{Client: servicestate.LocalClient, Scope: tool.Admin}
}

func bearerOf(header http.Header) (string, *refusal) {
	values := header.Values("Authorization")
	if len(values) == 0 {
		return "", refuse(http.StatusUnauthorized, "send `Authorization: Bearer TOKEN`; get a token with `pantheon service token create`")
	}
	if len(values) > 1 {
		return "", refuse(http.StatusUnauthorized, "send one Authorization header, not %d", len(values))
	}
	scheme, bearer, _ := strings.Cut(values[0], " ")
	if bearer = strings.TrimLeft(bearer, " "); !strings.EqualFold(scheme, "Bearer") || !servicestate.IsBearer(bearer) {
		return "", refuse(http.StatusUnauthorized, "the Authorization header must be `Bearer TOKEN` and nothing else")
	}
	return bearer, nil
}

// identityOf names the client even when it refuses, for the audit log.
func (s *Service) identityOf(grant servicestate.Grant, access servicestate.Access) (identity, *refusal) {
	id := identity{caller: tool.Caller{Client: grant.Client, Token: grant.ID, Scope: grant.Scope, Agent: grant.Agent}, roots: access.Roots, output: access.Output}
	if grant.Client != servicestate.LocalClient {
		id.roots = access.Roots.Only(grant.Roots)
		for _, root := range id.roots {
			id.caller.Roots = append(id.caller.Roots, root.Dir)
		}
	}
	if grant.RootMemories {
		id.caller.MemoryRoots = append([]string{}, id.caller.Roots...) // never nil, which would show them all
	}
	if grant.Expired() {
		return id, refuse(http.StatusUnauthorized, "the token expired at %s; get a new one with `pantheon service token create`", grant.Expires.Format(time.RFC3339))
	}
	var err error
	if grant.Agent != "" {
		if id.caller.Allowlist, err = s.allowlistOf(grant, id.roots); err != nil {
			s.log.Printf("the token of %s is refused: %v", grant.Client, err)
			return id, refuse(http.StatusForbidden, "the token is bound to the agent %s, whose allowlist cannot be read; see `pantheon agents list`", grant.Agent)
		}
	}
	id.setups, err = s.setups()
	return id, s.trouble(err)
}

// CallFor is the call that a client would make now to the named server, for
// work that outlives its request or crosses to another server. root is a value
// of RootHeader, or "". It fails once the client's token is revoked or expired.
func (s *Service) CallFor(client, server, root string) (*tool.Call, error) {
	access, err := s.access()
	if err != nil {
		return nil, err
	}
	grant, known := access.Client(client)
	if client == servicestate.LocalClient {
		grant = localGrant()
	} else if !known {
		return nil, fmt.Errorf("the token of %s has been revoked", client)
	}
	id, refused := s.identityOf(grant, access)
	if refused != nil {
		return nil, errors.New(refused.message)
	}
	call, files := s.newCall(id, server)
	files.named = root
	return call, nil
}

func (s *Service) newCall(id identity, server string) (*tool.Call, *confinedFiles) {
	env, options := id.setups.ByName[server].In(s.Env)
	options.RequireSandbox = options.RequireSandbox || s.Settings.RequireSandbox
	files := &confinedFiles{identity: id, env: env, state: s.State}
	return &tool.Call{Files: files, Env: env, Options: options, Caller: id.caller, Store: &s.store}, files
}

// whileAuthorised ends a stream when its token is withdrawn or the service stops.
func (r *request) whileAuthorised(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for refused := (*refusal)(nil); refused == nil; _, refused = r.service.identify(r.http) {
			r.service.sessions.touch(r.session)
			select {
			case <-ctx.Done():
				return
			case <-r.service.stopping:
				return
			case <-time.After(5 * time.Second):
			}
		}
	}()
	return ctx, cancel
}

// allowlists spares each request the reading of every agent's file.
type allowlists struct {
	mu      sync.Mutex
	since   time.Time
	byGrant map[string]tool.Allowlist
}

func (s *Service) allowlistOf(grant servicestate.Grant, roots servicestate.Roots) (tool.Allowlist, error) {
	cache := &s.allowlists
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.since) > time.Second {
		cache.since, cache.byGrant = time.Now(), map[string]tool.Allowlist{}
	}
	key := fmt.Sprint(grant.Agent, roots)
	if cache.byGrant[key] == nil {
		declared, err := s.Allowlist(grant.Agent, roots)
		if err != nil {
			return nil, err
		}
		allowlist := tool.Allowlist{} // never nil, which would allow everything
		maps.Copy(allowlist, declared)
		for _, mounted := range s.mounted {
			server := mounted.Server.Key()
			allowlist[server] = slices.Concat(allowlist[server], mounted.AgentTools)
		}
		cache.byGrant[key] = allowlist
	}
	return cache.byGrant[key], nil
}
