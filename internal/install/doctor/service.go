package doctor

import (
	"context"
	"errors"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// checkService looks at the service once for all the entries that point at it.
func (x *checkup) checkService(ctx context.Context) {
	state, err := servicestate.In(x.env)
	if err != nil {
		return
	}
	var entries groups[string]
	for _, t := range x.serverChecks() {
		if url := install.ServiceURL(t.entry); url != "" && access.IsOurs(t.entry) {
			entries.add(url, t.Name, t.at)
		}
	}
	for _, url := range entries.causes {
		kind, problem := serviceProblem(ctx, state, url)
		if problem == nil {
			x.checkRoots(state)
			continue
		}
		x.report(kind, entries.first[url], "%s cannot work: %v", phrase.List(entries.names[url]), problem)
		for _, name := range entries.names[url] {
			x.explained[name] = true
		}
	}
}

func serviceProblem(ctx context.Context, state servicestate.Folder, url string) (kind finding.Kind, problem error) {
	record, running := state.Running(servicestate.Server)
	switch problem = servicestate.CheckHealth(ctx, url); {
	case running && record.TokensOnly:
		return finding.ServiceTokensOnly.WithFix("Run `pantheon install --global --transport stdio`."), errors.New("the service is open to others, so it refuses the local secret")
	case running && record.URL != url:
		return finding.ServiceDown.WithFix("The service is at " + record.URL + "; run `pantheon install --global`, and restart OpenCode."), problem
	case running:
		return finding.ServiceDown.WithFix("See `pantheon service logs`."), problem
	}
	return finding.ServiceDown, problem
}

func (x *checkup) checkRoots(state servicestate.Folder) {
	approved, err := state.Access()
	if _, inside := approved.Roots.Confine(x.env.Dir); err == nil && !inside {
		x.report(finding.ServiceRoot, place{}, "%s is in no approved root, so the service refuses its scripts, code, plans and checkpoints", x.env.Dir)
	}
}

// serviceSettings are what the service gives the server with that name in a config.
func (x *checkup) serviceSettings(name string) (paths.Env, tool.Options) {
	state, err := servicestate.In(x.env)
	if err != nil {
		return x.env, tool.Options{}
	}
	server, _ := access.Ours(name)
	setups, _ := state.WatchServers()() // a damaged file fails the handshake
	return setups.ByName[server.Name].In(x.env)
}
