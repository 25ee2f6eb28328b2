package owned

import (
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// Origin is where an agent comes from. A later one wins a name.
type Origin string

// Plugin agents come with a Claude Code plugin, and only the lock has their rules.
// Those of the next three (Remote is a pack in a git repository) are copied to the host's folder; the last lie there already.
const (
	Plugin  Origin = "plugin"
	Builtin Origin = "builtin"
	Remote  Origin = "pack"
	Source  Origin = "source"
	InPlace Origin = "in-place"
)

// AgentRecord is an agent as the last install left it.
type AgentRecord struct {
	Origin    Origin         `json:"origin"`
	Alias     string         `json:"alias,omitempty"`
	Allowlist allowlist.List `json:"mcp_tools"`
	Own       StoredRules    `json:"permission,omitempty"`
	Shadowed  allowlist.List `json:"builtin_mcp_tools,omitempty"`
	// Role is the description of an agent that the lead may call.
	Role string `json:"role,omitempty"`
	// InFile are the rules of an agent that is read in place. They hold it while its file is damaged.
	InFile StoredRules `json:"permission_in_file,omitempty"`
}

// preparation is what was done to an agent so that a grant could be written into its file.
type preparation string

// A built-in agent was Ejected; a Declared one's file had no mcp_tools.
const (
	Ejected  preparation = "ejected"
	Declared preparation = "declared"
)

// AddedServer is a server other than the five whose access Pantheon rules.
type AddedServer struct {
	// Default, ask or deny, is for the agents that do not name the server.
	Default permissions.Effect `json:"default"`
	// Named are the agents that named it before it was added, and still do once it is removed.
	Named []string `json:"named_by,omitempty"`
}

// Access is what one agent is to have of a server: the tools, or with none, all of it.
type Access struct {
	Agent string   `json:"agent"`
	Tools []string `json:"tools,omitempty"`
}

// BlockRecord is what Pantheon wrote in one block of rules.
type BlockRecord struct {
	// Own stand before the user's rules, and Servers after them.
	Own       StoredRules `json:"own,omitempty"`
	Servers   StoredRules `json:"servers,omitempty"`
	Displaced []Displaced `json:"displaced,omitempty"`
	// Policy are the denies and asks that policy.yml needs. They stand last.
	Policy StoredRules `json:"policy,omitempty"`
	// Theirs are the allows and asks that the block had before Pantheon came. Only they may be looser than the agent's file.
	Theirs StoredRules `json:"theirs,omitempty"`
	// Former are allows and asks that the agent's file no longer has. A merge can bring them back, and they are still ours.
	Former StoredRules `json:"former,omitempty"`
}

// Displaced is an item of the user's, as they wrote it, and its place among their others.
type Displaced struct {
	Source string `json:"text"`
	Index  int    `json:"index"`
	After  string `json:"after,omitempty"`
}

// EntryRecord marks an entry as ours. It is found by name, since migrating moves it.
type EntryRecord struct {
	// Completed are the keys that we added to an entry that was only a switch.
	Completed []string `json:"completed,omitempty"`
	// Replaced identifies, among the backups, someone else's entry that was there.
	Replaced string `json:"replaced,omitempty"`
	// Healed says that it ran a Python server before.
	Healed bool `json:"healed,omitempty"`
}

// PluginRecord is an installed Claude Code plugin. Its files are those of the owner "plugin NAME".
type PluginRecord struct {
	Version     string `json:"version,omitempty"`
	Marketplace string `json:"marketplace,omitempty"`
	// Source is the marketplace's, if there is one: a git URL, or a path from the scope's root.
	Source string `json:"source,omitempty"`
	Commit string `json:"commit,omitempty"`
	// MarketplaceCommit is where the marketplace stood, for a plugin that lies outside it.
	MarketplaceCommit string `json:"marketplace_commit,omitempty"`
	// Digest names the plugin's content, and its folder in the cache.
	Digest string `json:"digest"`
	// Servers maps each server to the names of the variables and headers that the plugin itself sets.
	Servers map[string][]string `json:"servers,omitempty"`
	Agents  []string            `json:"agents,omitempty"`
	// Access is who gets the servers that an update brings.
	Access []Access `json:"access,omitempty"`
}

// HostRecord is what Pantheon wrote into the file of another MCP host. The
// file's place follows from the host and the scope, so it is not recorded.
type HostRecord struct {
	Servers []string `json:"servers"`
	// Folders counts the folders above the file that were created for it.
	Folders int `json:"folders,omitempty"`
	configRecord
}

// Edit opens the host's JSONC file, whose bytes these are, so that the edits can be undone.
func (r *HostRecord) Edit(path string, data []byte) (*Config, error) {
	doc, err := opencode.ParseConfig(path, data)
	r.prepare()
	return &Config{Path: path, doc: doc, record: &r.configRecord, existed: data != nil}, err
}
