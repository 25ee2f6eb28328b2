package reach

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// WithToolset is the one answer to which tools a setup serves. A stdio entry has the toolset in
// its command line, and the service in its own setup. With no entry, as after --no-mcp, the
// scopes' locks have it. A file that cannot be read counts as the full set, so that no tool goes unjudged.
func WithToolset(setup *opencode.Setup, files opencode.Files, env paths.Env, scopes ...planning.Scope) *opencode.Setup {
	for _, server := range catalog.Servers() {
		if launch.ToolsetFor(server, tool.Full) == "" {
			continue
		}
		entry := setup.Servers[server.Key()]
		options, _ := catalog.Serves(entry.Entry)
		full := options.Toolset == tool.Full
		if entry.Item == nil || !entry.Defined() {
			full = slices.ContainsFunc(scopes, func(scope planning.Scope) bool { return fullInLock(scope, files) })
		} else if owned.ServiceURL(entry.Entry) != "" {
			full = fullInService(env, server)
		}
		if full {
			setup.Toolset = tool.Full
		}
	}
	return setup
}

func fullInLock(scope planning.Scope, files opencode.Files) bool {
	if data, err := files.Read(scope.LockPath()); data == nil {
		return err != nil
	}
	lock, err := owned.ReadLock(planning.NewPlanOver(scope, files))
	return err != nil || lock.Choices != nil && lock.Choices.Toolset == tool.Full
}

func fullInService(env paths.Env, server tool.Server) bool {
	state, err := servicestate.In(env)
	if err != nil {
		return true
	}
	setups, err := state.WatchServers()()
	return err != nil || setups.ByName[server.Name].Options.Toolset == tool.Full
}
