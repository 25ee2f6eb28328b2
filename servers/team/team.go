// Package team lets any client of the HTTP service put the agents to work. The
// user's own OpenCode does the thinking, as the named agent, in an approved
// root and under that agent's rules; no other agent stands in, and no prompt
// is ever approved. Every question and task is a Run in team.db.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pantheon/pantheon/internal/forge"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/servers/service"
)

const serverName = "team"

// Installation is what the installer knows, which no server may import.
type Installation interface {
	// Agents lists those of a project, or with "" the global ones.
	Agents(project string) ([]Agent, error)
	// Changes lists the commands that changed configs, newest first.
	Changes() ([]Change, error)
}

// Agent is one that OpenCode has.
type Agent struct {
	Name        string          `json:"name"`
	Mode        string          `json:"mode"`
	Description string          `json:"description"`
	Allowlist   json.RawMessage `json:"mcp_tools,omitempty"`
}

// Change is one command that changed config files.
type Change struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	Root    string    `json:"root,omitempty"` // "" for the global config
	Files   []string  `json:"files"`
}

type team struct {
	service      *service.Service
	settings     servicestate.Team
	installation Installation
	store        *Store
	hosts        hosts
	forges       forge.Client
	registry     registry

	lifetime context.Context
	stop     context.CancelFunc
	working  sync.WaitGroup
	wake     chan struct{}
	cancels  sync.Map // a run's id to its context.CancelCauseFunc
}

// Mount adds the team's tools to a service, and works through the queue until that ends.
func Mount(installation Installation) service.Mount {
	return func(ctx context.Context, s *service.Service) (service.Mounted, error) {
		store, err := OpenStore(ctx, s.State)
		if err != nil {
			return service.Mounted{}, err
		}
		t := &team{
			service: s, settings: s.Settings.Team, installation: installation, store: store, wake: make(chan struct{}, 1),
			hosts: hosts{env: s.Env, program: s.Settings.Team.OpenCode, starting: make(chan struct{}, 1)},
		}
		if err := errors.Join(store.markInterrupted(ctx), t.loadDynamicTools(ctx)); err != nil {
			return service.Mounted{}, errors.Join(err, store.Close())
		}
		t.lifetime, t.stop = context.WithCancel(context.Background())
		t.working.Go(t.runQueue)
		return service.Mounted{
			Server: t.server(), Dynamic: t.registry.tools, Close: t.close,
			AgentTools: []string{"pantheon_ask", "pantheon_task_create", "pantheon_task_status", "pantheon_status"},
		}, nil
	}
}

func (t *team) server() tool.Server {
	tools := append(t.askTools(), t.reportTools()...)
	tools = append(tools, t.registryTools()...)
	if t.service.Settings.Role == servicestate.RoleSWE {
		tools = append(tools, t.repositoryTools()...)
	}
	return tool.Server{Name: serverName, Title: "Pantheon Team", Tools: tools, Resources: t.resources()}
}

func (t *team) close() error {
	t.stop()
	t.working.Wait()
	t.hosts.sweep(0)
	return t.store.Close()
}

// inRoot is an argument of each tool that works in a project.
type inRoot struct {
	Root string `json:"root" desc:"An approved root's name, or NAME:folder/inside. Default: the client's project."`
}

// callFor is the service's CallFor, but not for a later token of the client's name. A token of "" is any.
func (t *team) callFor(client, token, server, root string) (*tool.Call, error) {
	call, err := t.service.CallFor(client, server, root)
	if err == nil && token != "" && token != call.Caller.Token {
		return nil, fmt.Errorf("the token of %s has been revoked", client)
	}
	return call, err
}

// callTo is the call as another server would get it, in the root that its arguments name.
func (t *team) callTo(server string, call *tool.Call, in inRoot) (*tool.Call, error) {
	other, err := t.callFor(call.Caller.Client, call.Caller.Token, server, in.Root)
	if err == nil && in.Root == "" {
		other.Files = call.Files
	}
	return other, err
}

// project is the approved folder that a call is about.
func (t *team) project(call *tool.Call, in inRoot) (string, error) {
	call, err := t.callTo(serverName, call, in)
	if err != nil {
		return "", err
	}
	dir, err := call.Project()
	if errors.Is(err, tool.ErrNoProject) {
		err = errors.Join(err, errors.New("This tool also takes a root's name as its argument root.")) //nolint:staticcheck // a sentence that follows others
	}
	if err != nil {
		return "", refusal{err}
	}
	return dir, nil
}

// showRoot spells a folder as the argument root takes it.
func showRoot(call *tool.Call, dir string) string { return strings.TrimSuffix(call.Display(dir), ":.") }

// refusal is an error for something that the caller may not do.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// declare is tool.New for a handler whose refusals are audited as such.
func declare[A any](spec tool.Spec, handle tool.Handler[A]) tool.Tool {
	return tool.New(spec, func(ctx context.Context, call *tool.Call, args A) (tool.Result, error) {
		result, err := handle(ctx, call, args)
		if _, refused := errors.AsType[refusal](err); refused {
			return tool.Failure(err.Error()).AsRefusal(), nil
		}
		return result, err
	})
}

// viewOf gives a caller the runs in its roots, and of those a bound token only its agent's.
func (t *team) viewOf(ctx context.Context, call *tool.Call) (view, error) {
	used, err := rows(ctx, t.store, `SELECT DISTINCT root FROM runs`, database.FirstText)
	if err != nil {
		return view{}, err
	}
	open, err := t.opens(call)
	if err != nil {
		return view{}, err
	}
	visible := []string{}
	for _, dir := range used {
		if open(dir) {
			visible = append(visible, dir)
		}
	}
	roots, err := json.Marshal(visible)
	return view{roots: string(roots), agent: call.Caller.Agent}, err
}

// opens tests folders against the caller's roots. A miss is no refusal of the request.
func (t *team) opens(call *tool.Call) (func(dir string) bool, error) {
	apart, err := t.callFor(call.Caller.Client, call.Caller.Token, serverName, "")
	return func(dir string) bool {
		_, outside := apart.Resolve(dir)
		return outside == nil
	}, err
}

// shown is a run with its paths as the caller knows them.
func shown(call *tool.Call, run Run) Run {
	root := showRoot(call, run.Root)
	run.Root, run.Error = root, strings.ReplaceAll(run.Error, run.Root, root)
	return run
}

// listRuns gives the runs that a caller may see. It never returns nil, so JSON shows [].
func (t *team) listRuns(ctx context.Context, call *tool.Call, filter Filter) ([]Run, error) {
	v, err := t.viewOf(ctx, call)
	if err != nil {
		return nil, err
	}
	found, err := t.store.runsIn(ctx, v, filter)
	runs := []Run{}
	for _, run := range found {
		runs = append(runs, shown(call, run))
	}
	return runs, err
}
