package doctor

import (
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// fileEntry is an entry as one file has it.
type fileEntry struct {
	opencode.Entry
	file string
}

func (w fileEntry) place() place { return place{File: w.file, Line: w.Line()} }

func (x *checkup) entryAt(at place) (opencode.Entry, bool) {
	for _, layer := range x.layers {
		for _, entry := range opencode.Entries(layer.Config) {
			if layer.Path == at.File && entry.Line() == at.Line {
				return entry, true
			}
		}
	}
	return opencode.Entry{}, false
}

func (x *checkup) checkEntries() {
	byName := map[string][]fileEntry{}
	var stale groups[string]
	for _, layer := range x.layers {
		x.checkShelves(layer)
		for _, entry := range opencode.Entries(layer.Config) {
			if entry.Shelf.IsRead() {
				byName[entry.Key()] = append(byName[entry.Key()], fileEntry{entry, layer.Path})
			}
			if _, python := legacy.RecogniseEntry(entry); python && !x.explained[entry.Key()] {
				stale.add(layer.Path, entry.Key(), place{})
			}
		}
	}
	for _, file := range stale.causes {
		x.reportStale(file, stale.names[file], byName)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !x.explained[name] {
			x.checkDuplicates(byName[name])
			x.checkSwitch(byName[name])
			x.checkFields(byName[name][len(byName[name])-1])
		}
	}
}

func (x *checkup) checkShelves(layer opencode.Layer) {
	var unread groups[opencode.Shelf]
	ours := false
	for _, entry := range opencode.Entries(layer.Config) {
		if !entry.Shelf.IsRead() {
			unread.add(entry.Shelf, entry.Key(), place{File: layer.Path, Line: layer.Config.Get(entry.Shelf.Path()...).Line()})
			_, named := access.Ours(entry.Key())
			ours, x.explained[entry.Key()] = ours || named, x.explained[entry.Key()] || !x.setups.Runs(entry.Key())
		}
	}
	for _, shelf := range unread.causes {
		at, why := unread.first[shelf], `OpenCode does not read "mcpServers"`
		if shelf == opencode.Lost {
			why = `"enabled" makes OpenCode take mcp.servers itself for a server`
		}
		severity := finding.Warning
		if ours {
			severity = finding.Error
		}
		x.report(finding.EntryIgnored.WithSeverity(severity).WithFix("Run `pantheon migrate`, which makes those servers start."), at, "%s, so it ignores %s", why, phrase.List(unread.names[shelf]))
	}
	for _, shelf := range []opencode.Shelf{opencode.Flat, opencode.Native} {
		holder := layer.Config.Get(shelf.Path()...)
		for _, it := range holder.Items() {
			if last := holder.Member(it.Key()); holder.Kind() == jsonc.Object && last != it {
				x.report(finding.EntryDuplicate, place{File: layer.Path, Line: it.Line()}, "%s is written again on line %d, and only that one counts", it.Key(), last.Line())
			}
		}
	}
}

func (x *checkup) reportStale(file string, names []string, byName map[string][]fileEntry) {
	at, severity, state := place{File: file}, finding.Warning, ""
	for _, name := range names {
		x.explained[name] = true
		for _, entry := range byName[name] {
			python, isPython := legacy.RecogniseEntry(entry.Entry)
			if entry.file != file || !isPython {
				continue
			}
			if at.Line == 0 {
				at = entry.place()
			}
			if !entry.Off() && !x.scriptExists(entry, python) {
				severity, state = finding.Error, ", and "+python.Path()+" is not there"
			}
		}
	}
	x.report(finding.EntryStale.WithSeverity(severity).WithFix(x.offerFix(file, "Run `pantheon migrate` on this file.")), at, "the earlier Python release still serves %s%s", phrase.List(names), state)
}

func (x *checkup) checkDuplicates(entries []fileEntry) {
	full := slices.DeleteFunc(slices.Clone(entries), func(w fileEntry) bool { return w.OnlySwitch() })
	for i := 1; i < len(full); i++ {
		earlier, later := full[i-1], full[i]
		switch {
		case earlier.file == later.file:
			x.report(finding.EntryDuplicate, earlier.place(),
				"%s is also under mcp.servers, on line %d; OpenCode 1 takes this one, and OpenCode 2 that one", later.Key(), later.Line())
		case sameScope(earlier.file, later.file):
			x.report(finding.EntryDuplicate, earlier.place(), "%s is defined again at %s, which wins", later.Key(), x.short(later.place()))
		}
	}
}

// checkSwitch finds a server of ours that is off, and any that runs though its last entry says off.
func (x *checkup) checkSwitch(entries []fileEntry) {
	last := entries[len(entries)-1]
	var off, on []string
	for _, setup := range access.Starting(x.setups) {
		if server, known := setup.Servers[last.Key()]; access.Runs(setup, last.Key()) {
			on = append(on, access.HostName(setup.Host))
		} else if known && server.Defined() {
			off = append(off, access.HostName(setup.Host))
		}
	}
	if _, ours := access.Ours(last.Key()); ours && off != nil && (on != nil || !x.leftOut(last.Key())) {
		for _, entry := range entries {
			if entry.Off() {
				last = entry
			}
		}
		where := ""
		if on != nil {
			where = " on " + off[0] + ", while " + on[0] + " still starts it"
		}
		x.report(finding.EntryDisabled, last.place(), "%s is switched off%s", last.Key(), where)
	} else if last.Off() && on != nil {
		x.report(finding.EntrySwitchIgnored, last.place(), "%s ignores this switch and still starts %s", phrase.List(on), last.Key())
	}
}

func (x *checkup) checkFields(entry fileEntry) {
	if !x.setups.Runs(entry.Key()) {
		return
	}
	const second = 1000
	if timeout := entry.Value.Get("timeout"); timeout.Kind() == jsonc.Number && timeout.Float() < second {
		x.explained[entry.Key()] = true
		x.report(finding.TimeoutUnit.WithSeverity(finding.Warning).WithFix("For that many seconds, write "+timeout.JSON()+"000."), place{File: entry.file, Line: timeout.Line()},
			"a timeout is in milliseconds, so %s gets less than a second", entry.Key())
	}
	if url := entry.Value.Get("url").Text(); strings.HasPrefix(url, "ws://") || strings.HasPrefix(url, "wss://") {
		x.explained[entry.Key()] = true
		x.report(finding.EntryTransport.WithFix("Use the server's http(s) address."), entry.place(), "OpenCode cannot reach %s over a WebSocket", entry.Key())
	}
	command, serves := launch.Parse(entry.Command())
	if _, named := access.Ours(entry.Key()); !named && serves && command.NamesPantheon() {
		if server, err := servers.Find(command.Server); err == nil {
			x.report(finding.EntryDuplicate.WithFix("Remove it, and run `pantheon install`."), entry.place(),
				"%s starts %s under another name, which the rules for %s do not limit", entry.Key(), server.Key(), permissions.Server(server.Key()).Wildcard())
		}
	}
}

func (x *checkup) checkMissing() {
	var missing []string
	for _, server := range servers.Catalog() {
		lacking := slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool {
			entry, known := s.Servers[server.Key()]
			return !known || !entry.Defined()
		})
		if lacking && !x.explained[server.Key()] && !x.leftOut(server.Key()) {
			missing = append(missing, server.Key())
		}
	}
	at := slices.IndexFunc(x.workspaces, func(w *install.Workspace) bool { return w.Lock.Choices != nil })
	// Curing either of these brings the entries too.
	switch known := slices.ContainsFunc(x.Findings, func(f finding.Finding) bool { return f.Is(finding.ConfigDir) || f.Is(finding.EntryStale) }); {
	case missing == nil || known:
	case len(missing) == len(servers.Catalog()) && !slices.ContainsFunc(x.workspaces, installed):
		x.Findings = slices.DeleteFunc(x.Findings, func(f finding.Finding) bool { return f.Is(finding.RulesDrift) })
		x.report(finding.NotInstalled.WithSeverity(finding.Error).WithFix("Run `pantheon install`, or judge the setup as it is with --config-only."), place{}, "Pantheon is installed neither here nor globally")
	case at < 0 && slices.ContainsFunc(x.workspaces, func(w *install.Workspace) bool { return len(w.Lock.Hosts) > 0 }):
		x.report(finding.EntryMissing.WithSeverity(finding.Note).WithFix("For OpenCode too, run `pantheon install`."), place{}, "the servers are installed for other hosts only, and were not tried")
	case at < 0:
		x.report(finding.EntryMissing.WithFix("Run `pantheon install`."), place{}, "no config has an entry for %s", phrase.List(missing))
	case x.workspaces[at].Lock.Choices.NoMCP:
		x.report(finding.EntryMissing.WithFix("Add the entries yourself, or run `pantheon install --no-mcp=false`."), place{File: x.workspaces[at].Main().Path},
			"has no entry for %s", phrase.List(missing))
	default:
		file := x.workspaces[at].Main().Path
		x.report(finding.EntryMissing.WithSeverity(finding.Error).WithFix(x.offerFix(file, "")), place{File: file}, "has no entry for %s", phrase.List(missing))
	}
}
