package install

import (
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/permissions"
)

// SetPluginAgent records a plugin's agent with its own rules, and keeps what it was granted.
func (w *Workspace) SetPluginAgent(name string, own permissions.Rules) {
	w.Lock.Agents[name] = owned.AgentRecord{Origin: Plugin, Allowlist: w.Lock.Agents[name].Allowlist, Own: owned.StoredRules(own)}
}

// RemovePluginAgent forgets an agent. One whose file the user has edited, and so keeps, keeps its limits too.
func (w *Workspace) RemovePluginAgent(name string) {
	if data, _ := w.Read(w.state.CopyPath(name)); data != nil {
		w.released[name] = true
	}
	delete(w.Lock.Agents, name)
}
