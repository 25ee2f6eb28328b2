package owned

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Settings are what the lock holds beside the fields that package install has released.
type Settings struct {
	// Revision is 0 in a lock that does not yet say which rules were the user's before Pantheon came.
	Revision int `json:"revision,omitempty"`
	// BuiltinRelease is that of the built-in pack that is installed.
	BuiltinRelease int `json:"builtin_release,omitempty"`
	// Memory is whose the memories are, as `--memory` says it; "" in an install from before that choice.
	Memory string `json:"memory,omitempty"`
	// RequireSandbox is put on code-mode's command line. Read it with SandboxChoice.
	RequireSandbox *bool `json:"require_sandbox,omitempty"`
	// Strict closes every server that an agent with mcp_tools does not declare.
	Strict bool `json:"strict,omitempty"`
	// Only are those of the five servers that get an entry; nil for all.
	Only []string `json:"only_servers,omitempty"`
	// PackCommit pins a pack that comes from a git repository.
	PackCommit string `json:"pack_commit,omitempty"`
	// Tiers gives the model for the agents of each tier.
	Tiers map[string]string `json:"tiers,omitempty"`
	// Chosen are the settings that a command has changed in a config, by the file and their Pointer.
	Chosen map[string]map[string]Choice `json:"chosen,omitempty"`
	// Named are, for each agent, the servers that `agents grant` brought into its list.
	Named map[string][]string `json:"granted,omitempty"`
	// HostAgents are the files of each other host that has the team.
	HostAgents map[string]HostFiles `json:"host_agents,omitempty"`
	// Team stands for the choices while only other hosts have the team.
	Team *Choices `json:"team,omitempty"`
	// PluginWords know each plugin that lies in the project again after a formatter or a checkout.
	PluginWords map[string]string `json:"plugin_words,omitempty"`
}

// Remember plans a change to a scope's settings, for the steps that follow to read.
func Remember(plan *planning.Plan, change func(*Settings)) error {
	lock, err := ReadLock(plan)
	if err != nil {
		return err
	}
	before := lock.settings
	if change(&lock.settings); reflect.DeepEqual(before, lock.settings) {
		return nil
	}
	return lock.write(plan)
}

// Pinned is the git pack that a scope's lock names, and its commit; "" for none.
func Pinned(plan *planning.Plan) (pack, commit string) {
	data, _ := plan.Read(plan.Scope.LockPath()) // Open says what is wrong with a lock
	if !bytes.Contains(textfile.Decode(data), []byte(`"pack_commit"`)) {
		return "", ""
	}
	lock, err := ReadLock(plan)
	if err != nil {
		return "", ""
	}
	return lock.choices().Pack, lock.settings.PackCommit
}

// SettingsOf reads a scope's settings, and reports whether an install has registered the servers there.
func SettingsOf(plan *planning.Plan) (settings Settings, registered bool, err error) {
	lock, err := ReadLock(plan)
	if err != nil {
		return settings, false, err
	}
	return lock.settings, lock.Choices != nil && !lock.Choices.NoMCP || lock.settings.Memory != "", nil
}

// SandboxChoice is nil where an entry is to stay as it is. A "no" holds for this one
// run, so that a later one does not take out a flag that was added by hand.
func (s *Settings) SandboxChoice() *bool {
	choice := s.RequireSandbox
	if choice != nil && !*choice {
		s.RequireSandbox = nil
	}
	return choice
}

// SettingsIn are a lock's.
func SettingsIn(lock *Lock) *Settings { return &lock.settings }

// Wants reports whether one of the five servers is to have an entry.
func (s *Settings) Wants(server string) bool { return s.Only == nil || slices.Contains(s.Only, server) }
