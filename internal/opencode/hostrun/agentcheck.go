package hostrun

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// CheckAgent is RequireAgent without a running host: it fails when the files
// show that neither host, started in env, would have the agent.
func CheckAgent(env paths.Env, name string) error {
	loader := opencode.Loader{Files: opencode.Disk{}, Env: &env}
	var table opencode.Table
	for _, host := range opencode.Hosts() {
		setup := loader.Resolve(host)
		if setup.Agents[name] != nil || slices.ContainsFunc(setup.Layers, mayHideAgents) {
			return nil
		}
		table = append(table, setup)
	}
	dirs, _ := configPlaces(env)
	if slices.ContainsFunc(filesIn(dirs, "plugin", "plugins"), func(file string) bool { return !strings.HasPrefix(filepath.Base(file), "pantheon-session.") }) {
		return nil
	}
	return noSuchAgent(name, table.Agents())
}

// mayHideAgents holds for a layer that cannot be read, or that names a plugin: one can add agents.
func mayHideAgents(layer opencode.Layer) bool {
	return layer.Err != nil || layer.Config.Get("plugin").Len()+layer.Config.Get("plugins").Len() > 0
}

func noSuchAgent(name string, known []string) error {
	return fmt.Errorf("OpenCode has no agent %q (it has %s, and `pantheon install` adds the built-in team)%s",
		name, strings.Join(known, ", "), suggest.Hint(name, known))
}
