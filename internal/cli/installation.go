package cli

import (
	"encoding/json"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers/team"
)

// installation tells the team's tools what the installer knows.
type installation struct{ env paths.Env }

func (i installation) Agents(project string) ([]team.Agent, error) {
	global, err := install.GlobalScope(i.env)
	if err != nil {
		return nil, err
	}
	scopes := []install.Scope{global}
	if project != "" {
		if scope, err := install.DefaultScope(paths.Env{Dir: project, Vars: i.env.With("PANTHEON_PROJECT=").Vars}); err == nil && !scope.Global {
			scopes = append(scopes, scope)
		}
	}
	known := map[string]team.Agent{}
	var agents []team.Agent
	for _, scope := range scopes {
		listed, err := install.ListAgents(install.NewPlan(scope))
		if err != nil {
			return nil, err
		}
		agents = nil
		for _, one := range listed {
			if !one.Installed {
				continue
			}
			// Without an install of its own, a project has the global copy of a built-in agent.
			agent, isGlobal := known[one.Name]
			if !isGlobal || one.Origin != install.Elsewhere && (one.Origin != install.Builtin || paths.Exists(scope.LockPath())) {
				agent = team.Agent{Name: one.Name, Mode: one.Mode, Description: one.Description}
				if one.Managed {
					agent.Allowlist, _ = json.Marshal(one.Allowlist) // it always encodes
				}
			}
			known[one.Name], agents = agent, append(agents, agent)
		}
	}
	return agents, nil
}

func (i installation) Changes() ([]team.Change, error) {
	backups, err := install.Backups(i.env)
	var changes []team.Change
	for _, backup := range backups {
		change := team.Change{ID: backup.ID, Time: backup.Time, Command: backup.Command}
		if !backup.Global {
			change.Root = backup.Root
		}
		for _, file := range backup.Files {
			change.Files = append(change.Files, file.Path)
		}
		changes = append(changes, change)
	}
	return changes, err
}
