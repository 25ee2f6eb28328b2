package opencode

import (
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/jsonc"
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

func (s *Setup) mergeServers(layer Layer) {
	chosen := map[string]Entry{}
	for _, entry := range Entries(layer.Config) {
		if entry.Shelf != Flat && entry.Shelf != Native {
			continue
		}
		if reason, fatal := s.refusalOf(entry); reason != "" {
			s.report(fatal, finding.EntryInvalid.Atf(layer.Path, entry.Line(), "server %s %s", entry.Key(), reason))
			continue
		}
		// Flat entries come first. They win on V1, and native ones on V2.
		if _, taken := chosen[entry.Key()]; !taken || s.Host == permissions.V2 {
			chosen[entry.Key()] = entry
		}
	}
	for name, entry := range chosen {
		earlier := s.Servers[name]
		server := Server{Entry: entry, Sources: append(earlier.Sources, permissions.Source{File: layer.Path, Line: entry.Line()})}
		switch {
		case s.Host == permissions.V1:
			server.Entry = mergedEntry(earlier.Entry, entry)
			server.Enabled = !server.Value.Get("enabled").Is(false)
		case entry.Shelf == Flat:
			server.Enabled = !entry.Value.Get("enabled").Is(false)
		default:
			server.Enabled = !entry.Value.Get("disabled").Is(true)
		}
		s.Servers[name] = server
	}
}

// mergedEntry is V1's view: both entries in its own words, merged field by field.
func mergedEntry(earlier, later Entry) Entry {
	fields := later.Value.Clone()
	if fields.Get("enabled") == nil && (later.Shelf == Native || fields.Get("disabled") != nil) {
		fields.Set("enabled", jsonc.NewBool(!fields.Get("disabled").Is(true)))
	}
	if earlier.Item != nil {
		fields = mergedFields(earlier.Value, fields)
	}
	return Entry{jsonc.Member(later.Key(), fields).At(later.Line()), later.Shelf}
}

func mergedFields(earlier, later *jsonc.Node) *jsonc.Node {
	if earlier.Kind() != jsonc.Object || later.Kind() != jsonc.Object {
		return later
	}
	merged := earlier.Clone()
	for _, member := range later.Members() {
		merged.Set(member.Key(), mergedFields(earlier.Get(member.Key()), member.Value.Clone()))
	}
	return merged
}

// refusalOf says why the host does not use an entry, and whether that stops V1.
func (s *Setup) refusalOf(entry Entry) (reason string, fatal bool) {
	fields, v1 := entry.Value, s.Host == permissions.V1
	hasSwitch := fields.Get("enabled").Kind() == jsonc.Bool
	_, isList := fields.Get("command").Strings()
	switch kind, timeout := fields.Get("type").Text(), fields.Get("timeout").Kind(); {
	case hasSwitch && entry.OnlySwitch() && kind == "":
		if v1 {
			return "", false
		}
		return "has only a switch, which OpenCode 2 ignores", false
	case kind != "local" && kind != "remote":
		reason = `needs "type": "local" or "remote"`
	case kind == "local" && !isList:
		reason = `needs "command" as a list of strings`
	case kind == "remote" && fields.Get("url").Kind() != jsonc.String:
		reason = `needs a "url"`
	case !v1 && entry.Shelf == Flat && timeout == jsonc.Object:
		return `needs "timeout" as a number outside mcp.servers`, false
	case v1 && entry.Shelf == Native && timeout == jsonc.Number && !hasSwitch:
		return `needs "timeout" as an object under mcp.servers`, false
	}
	return reason, entry.Shelf == Flat && !hasSwitch
}
