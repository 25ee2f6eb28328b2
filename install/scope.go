package install

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// DefaultScope is the project when it has an OpenCode config or agents, else the global one.
func DefaultScope(env paths.Env) (Scope, error) {
	if root, found := env.FindProject(); found {
		if project := (Scope{Env: env, Root: root}); inUse(project) {
			return project, nil
		}
	}
	return GlobalScope(env)
}

func inUse(s Scope) bool {
	marks := append(planning.ConfigFiles(s), s.LockPath(), planning.HostPath(s, "agents"), planning.HostPath(s, "agent"))
	return slices.ContainsFunc(marks, paths.Exists) || sourceFolder(s, opencode.Disk{}) != ""
}
