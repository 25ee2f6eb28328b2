package install

import (
	"fmt"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// AgentAllowlist is what a server must enforce itself for an agent: its mcp_tools
// in the first of the folders' projects that has it, else in the global scope.
func AgentAllowlist(env paths.Env, name string, dirs ...string) (tool.Allowlist, error) {
	var scopes []Scope
	for _, dir := range dirs {
		if scope, err := DefaultScope(paths.Env{Dir: dir, Vars: env.Vars}); err == nil && !scope.Global {
			scopes = append(scopes, scope)
		}
	}
	global, err := GlobalScope(env)
	if err != nil {
		return nil, err
	}
	var known []string
	// An agent that is installed anywhere comes before one that a first install would add.
	for _, installed := range []bool{true, false} {
		for _, scope := range append(scopes, global) {
			agents, err := ListAgents(NewPlan(scope))
			if err != nil {
				return nil, err
			}
			for _, agent := range agents {
				if !agent.Managed {
					continue
				}
				if known = append(known, agent.Name); agent.Name == name && agent.Installed == installed {
					return agent.servedTools()
				}
			}
		}
	}
	return nil, fmt.Errorf("no agent named %q declares %s%s", name, allowlistKey, suggest.Hint(name, known))
}

func (a *Agent) servedTools() (tool.Allowlist, error) {
	for _, problem := range a.findings {
		if problem.Severity == finding.Error {
			return nil, problem
		}
	}
	served := tool.Allowlist{}
	for _, grant := range a.Allowlist {
		if served[string(grant.Server)] = grant.Tools; grant.All {
			served[string(grant.Server)] = []string{tool.All}
		}
	}
	return served, nil
}
