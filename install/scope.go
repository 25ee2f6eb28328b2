package install

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// DefaultScope is the project when it has an OpenCode config or agents, else the global one.
func DefaultScope(env paths.Env) (Scope, error) {
	scopes, err := env.Scopes(inUse, env.Dir)
	if len(scopes) == 0 {
		return Scope{}, err
	}
	return Scope(scopes[0]), nil
}

func inUse(scope paths.Scope) bool {
	s := Scope(scope)
	marks := append(planning.ConfigFiles(s), s.LockPath(), planning.HostPath(s, "agents"), planning.HostPath(s, "agent"))
	return slices.ContainsFunc(marks, paths.Exists) || roster.DefaultFolder(s, opencode.Disk{}) != ""
}
