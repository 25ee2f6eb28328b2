package owned

import (
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/permissions"
)

// HTTP is the transport of entries that point at the service; stdio's is "".
const HTTP = "http"

// Entry is a server's entry in one of the scope's configs.
type Entry struct {
	opencode.Entry
	Config *Config
}

// Entries are the scope's entries with that name, on every shelf, in load order.
func (s *State) Entries(name string) (found []Entry) {
	for _, config := range s.Layers {
		for _, entry := range opencode.Entries(config.Root()) {
			if entry.Key() == name {
				found = append(found, Entry{entry, config})
			}
		}
	}
	return found
}

// ServerNames are those that the scope's configs or its lock know.
func (s *State) ServerNames() []string {
	names := slices.Sorted(maps.Keys(s.Lock.Servers))
	for _, config := range s.Layers {
		for _, entry := range opencode.Entries(config.Root()) {
			names = append(names, entry.Key())
		}
	}
	return names
}

// Recorded reports whether the lock has the entry as Pantheon's.
func (e Entry) Recorded() bool {
	_, recorded := e.Config.record.Entries[e.Key()]
	return recorded
}

// Serves reports whether the entry runs `pantheon serve` for the server whose name it has.
func Serves(e Entry) bool {
	command, ok := launch.Parse(e.Command())
	_, isThisProgram := catalog.Serves(e.Entry)
	return ok && command.Serves(e.Key()) && (e.Recorded() || command.NamesPantheon() || isThisProgram)
}

// IsPantheon also knows the Python servers, and an entry that points at the service.
func IsPantheon(e Entry) bool {
	_, python := legacy.RecogniseEntry(e.Entry)
	return python || Serves(e) || ServiceURL(e.Entry) != ""
}

func (c *Config) holdsPantheon() bool {
	return slices.ContainsFunc(opencode.Entries(c.Root()), func(e opencode.Entry) bool { return IsPantheon(Entry{e, c}) })
}

// ServiceURL is the address, without a path, of the service that an entry reaches with the local secret, or "".
func ServiceURL(e opencode.Entry) string {
	server, ours := catalog.Find(e.Key())
	base, fits := strings.CutSuffix(e.Value.Get("url").Text(), "/mcp/"+server.Name)
	// OpenCode 1 merges a project's local entry into a global remote one, so the type decides.
	if !ours || !fits || e.Value.Get("type").Text() != "remote" || !strings.HasSuffix(e.Value.Get("headers", "Authorization").Text(), servicestate.SecretFile+"}") {
		return ""
	}
	return base
}

// Added are the recorded servers with that default.
func (s *State) Added(effect permissions.Effect) (names []permissions.Server) {
	for _, name := range slices.Sorted(maps.Keys(s.Lock.Servers)) {
		if s.Lock.Servers[name].Default == effect {
			names = append(names, permissions.Server(name))
		}
	}
	return names
}

// ClosedServers are those that only an agent's own rule opens.
func (s *State) ClosedServers() (names []permissions.Server) {
	if choices := s.Lock.Choices; choices != nil {
		names = slices.DeleteFunc(catalog.Keys(), func(s permissions.Server) bool { return slices.Contains(choices.Foreign, string(s)) })
	}
	return append(names, s.Added(permissions.Deny)...)
}
