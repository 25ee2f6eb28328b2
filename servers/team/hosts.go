package team

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// A host takes seconds to start and hundreds of megabytes to keep.
const (
	hostIdleLimit = 10 * time.Minute
	maxIdleHosts  = 3
)

// hosts keeps a warm OpenCode for each project that was asked about lately.
type hosts struct {
	env      paths.Env
	program  string
	starting chan struct{} // one at a time: a new host may have to upgrade the database that all share

	mu   sync.Mutex
	warm []*host // the least recently used first
}

type host struct {
	*hostrun.Server
	project     string
	fingerprint string // of the config that it read
	users       int
	retired     bool // it takes no more work, and ends with the last
	idleSince   time.Time
}

// hostEnv is where a project's host starts. The servers that it starts must find their project by themselves.
func hostEnv(env paths.Env, project string) paths.Env {
	return paths.Env{Dir: project, Vars: env.With("PANTHEON_PROJECT=").Vars}
}

// acquire returns a host whose rules are those now on disk. Release it afterwards.
func (p *hosts) acquire(ctx context.Context, project string) (*host, error) {
	env := hostEnv(p.env, project)
	if h := p.reuse(env); h != nil {
		return h, nil
	}
	select {
	case p.starting <- struct{}{}:
		defer func() { <-p.starting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if h := p.reuse(env); h != nil {
		return h, nil
	}
	h := &host{project: project, fingerprint: hostrun.Fingerprint(env), users: 1}
	binary, err := hostrun.Choose(ctx, p.env, p.program)
	if errors.Is(err, hostrun.ErrNotInstalled) {
		return nil, fmt.Errorf("%w; install it, or name it as team.opencode in service.yaml and restart the service", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w (team.opencode in service.yaml chooses the program)", err)
	}
	if h.Server, err = hostrun.Start(ctx, binary, env); err != nil {
		return nil, err
	}
	// Otherwise V2 sends its first request without the MCP tools.
	if _, err := h.MCPServers(ctx); err != nil {
		h.Close()
		return nil, fmt.Errorf("%w; run `pantheon doctor` in that project", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warm = append(p.warm, h)
	return h, nil
}

func (p *hosts) reuse(env paths.Env) *host {
	fingerprint := hostrun.Fingerprint(env)
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, h := range p.warm {
		if h.project != env.Dir || h.retired {
			continue
		}
		if h.retired = h.fingerprint != fingerprint || h.Exited(); !h.retired {
			h.users++
			p.warm = append(slices.Delete(p.warm, i, i+1), h)
			return h
		}
	}
	return nil
}

// release gives a host back. To retire it is to end it, and all that it started, once nobody uses it.
func (p *hosts) release(h *host, retire bool) {
	p.mu.Lock()
	h.users--
	h.idleSince, h.retired = time.Now(), h.retired || retire
	last := h.retired && h.users == 0
	p.mu.Unlock()
	if last {
		h.Close()
	}
}

// sweep ends the unused hosts that are retired, stale, or more than keep.
func (p *hosts) sweep(keep int) {
	p.mu.Lock()
	var kept, ended []*host
	for _, h := range slices.Backward(p.warm) {
		switch {
		case h.users > 0:
			kept = append(kept, h)
		case keep > 0 && !h.retired && time.Since(h.idleSince) < hostIdleLimit:
			kept, keep = append(kept, h), keep-1
		default:
			ended = append(ended, h)
		}
	}
	slices.Reverse(kept)
	p.warm = kept
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, h := range ended {
		closing.Go(h.Close)
	}
	closing.Wait()
}
