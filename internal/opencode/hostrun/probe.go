package hostrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Probe is a host that reads the real config but has scratch state, no
// credentials, no network, and a model that the caller plays.
type Probe struct {
	*Server
	// Mute says that the config allows no provider at all, so that there can be no Conversation.
	Mute bool

	scripted      *Model
	scratch       string
	before        snapshot
	lifetime      context.Context
	end           context.CancelFunc
	conversations sync.Map // marker to *Conversation

	mu      sync.Mutex
	servers []MCPServer // once known
}

// StartProbe starts a probe in env's working directory. The MCP servers named
// in switchOff are not started or contacted.
func StartProbe(ctx context.Context, binary Binary, env paths.Env, switchOff ...string) (_ *Probe, err error) {
	p := &Probe{before: takeSnapshot(env)}
	p.lifetime, p.end = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Close())
		}
	}()
	if p.scratch, err = os.MkdirTemp("", "pantheon-probe-"); err != nil {
		return nil, err
	}
	if p.scripted, err = StartModel(p.play); err != nil {
		return nil, err
	}
	// No later layer lifts a lock on providers, so the model takes a name that the lock allows.
	loader := opencode.Loader{Files: opencode.Disk{}, Env: &env}
	provider := loader.Resolve(binary.Host).UsableProvider(scriptedModel.provider)
	p.Mute, p.scripted.ref.provider = provider == "", cmp.Or(provider, scriptedModel.provider)
	env = withScratchState(env, p.scratch).With("npm_config_cache=" + filepath.Join(p.scratch, "npm"))
	for _, name := range switchOff {
		// A whole entry: V2 ignores one that has only the switch.
		env = withSetting(env, object{"type": "local", "command": []string{"switched-off"}, "enabled": false}, "mcp", name)
	}
	if p.Server, err = Start(ctx, binary, p.scripted.Attach(env)); err != nil {
		return nil, err
	}
	p.model = p.scripted.ref
	return p, nil
}

// Close ends the host, and takes back what it wrote among the config files.
func (p *Probe) Close() error {
	p.end()
	if p.Server != nil {
		p.Server.Close()
	}
	if p.scripted != nil {
		p.scripted.Close()
	}
	return errors.Join(p.before.restore(), os.RemoveAll(p.scratch))
}

// startedServers is MCPServers without its wait on every call.
func (p *Probe) startedServers(ctx context.Context) (_ []MCPServer, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers == nil {
		p.servers, err = p.MCPServers(ctx)
	}
	return p.servers, err
}

// Offers gives the tools of each of the agents, asked directly, or by
// delegation from parent when that is not empty.
func (p *Probe) Offers(ctx context.Context, parent string, agents ...string) (map[string]Offer, error) {
	const atOnce = 4
	offers, failures := make([]Offer, len(agents)), make([]error, len(agents))
	slots := make(chan struct{}, atOnce)
	var group sync.WaitGroup
	for i, agent := range agents {
		slots <- struct{}{}
		group.Go(func() {
			offers[i], failures[i] = p.offer(ctx, parent, agent)
			<-slots
		})
	}
	group.Wait()
	byName := make(map[string]Offer, len(agents))
	for i, agent := range agents {
		if failures[i] != nil {
			return nil, fmt.Errorf("%s: %w", agent, failures[i])
		}
		byName[agent] = offers[i]
	}
	return byName, nil
}

// offer leaves its conversations waiting, which costs less than ending them.
func (p *Probe) offer(ctx context.Context, parent, agent string) (Offer, error) {
	c, err := p.Converse(ctx, cmp.Or(parent, agent))
	if err == nil && parent != "" {
		c.AllowPrompts = true
		c, err = c.Delegate(ctx, agent)
	}
	if err != nil {
		return Offer{}, err
	}
	return c.Offer, nil
}

// LogDir holds the host's log, which is the only place where V2 says what it skipped in a config.
func (p *Probe) LogDir() string { return filepath.Join(p.scratch, "data", "opencode", "log") }

// IsOwnFolder reports whether one of the host's rules opens a folder that the host itself has chosen on
// this machine: one of its state, its temporary folder, or a skill's. No file has such a rule.
func (p *Probe) IsOwnFolder(rule permissions.Rule) bool {
	dir := filepath.Dir(filepath.FromSlash(rule.Resource))
	return rule.Effect == permissions.Allow && (strings.Contains(rule.Resource, filepath.Base(p.scratch)) ||
		rule.Action == action.Outside && (paths.Same(dir, filepath.Join(os.TempDir(), "opencode")) || paths.Exists(filepath.Join(dir, "SKILL.md"))))
}
