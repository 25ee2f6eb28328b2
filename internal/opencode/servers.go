package opencode

import (
	"cmp"
	"slices"
	"time"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Server is an MCP server as the host would start it. Placeholders in it are not filled in.
type Server struct {
	Entry
	Enabled bool
	// Sources are the entries that it was made from; the last one won.
	Sources []permissions.Source
}

// Defined is false for a server of which V1 has only a switch.
func (s Server) Defined() bool { return !s.OnlySwitch() }

func (s *Setup) mergeServers(g *generation, layer Layer) {
	chosen := map[string]Entry{}
	for _, entry := range Entries(layer.Config) {
		if !entry.Shelf.IsRead() {
			continue
		}
		if reason, fatal := g.refuses(entry); reason != "" {
			s.report(fatal, finding.EntryInvalid.Atf(layer.Path, entry.Line(), "server %s %s", entry.Key(), reason))
			continue
		}
		// Flat entries come first.
		if _, taken := chosen[entry.Key()]; !taken || g.nativeFirst {
			chosen[entry.Key()] = entry
		}
	}
	for name, entry := range chosen {
		server := s.Servers[name]
		server.Entry, server.Enabled = g.server(server.Entry, entry)
		server.Sources = append(server.Sources, permissions.Source{File: layer.Path, Line: entry.Line()})
		s.Servers[name] = server
	}
}

// BareSwitch reports whether the entry is just "enabled", which OpenCode 1 takes for a server of another file.
func BareSwitch(e Entry) bool {
	return e.Value.Get("enabled").Kind() == jsonc.Bool && e.OnlySwitch() && e.Value.Get("type").Text() == ""
}

// Lacks says what every host misses in an entry, if anything.
func Lacks(entry *jsonc.Node) string {
	_, isList := entry.Get("command").Strings()
	switch kind := entry.Get("type").Text(); {
	case kind != "local" && kind != "remote":
		return `needs "type": "local" or "remote"`
	case kind == "local" && !isList:
		return `needs "command" as a list of strings`
	case kind == "remote" && entry.Get("url").Kind() != jsonc.String:
		return `needs a "url"`
	}
	return ""
}

// StartLimit is the time that a server's entry gives it to start; 0 for the host's default.
func (s *Setup) StartLimit(name string) time.Duration {
	timeout := s.Servers[name].Value.Get("timeout")
	return time.Duration(cmp.Or(timeout.Get("startup"), timeout).Float()) * time.Millisecond
}

// UsesProvider is false for a provider that the config switches off.
func (s *Setup) UsesProvider(name string) bool {
	uses := s.Uses
	if s.Host == permissions.V1 {
		for _, layer := range s.Layers {
			uses = slices.Concat(uses, providerLists(layer.Config))
		}
	}
	return uses.Decide(providerUse, name).Effect != permissions.Deny
}
