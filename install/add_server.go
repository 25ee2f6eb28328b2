package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/entries"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

const maxServerName = 100

// AddServer writes an entry and records who may use it: the agents named and
// nobody else, or with none named, whoever is asked first. Finish writes the rules.
func (w *Workspace) AddServer(name string, definition opencode.Definition, access []Access) error {
	if err := w.checkServerName(name); err != nil {
		return err
	}
	if err := w.AddEntry(name, definition.Entry); err != nil {
		return err
	}
	server := AddedServer{Default: permissions.Ask, Named: w.agentsNaming(name)}
	if rule, denied := w.deniedElsewhere(name); denied && len(access) == 0 {
		server.Default = permissions.Deny
		w.Report(finding.ServerDenied.At(rule.Source.File, rule.Source.Line, "your rule `"+rule.String()+"` denies tools of "+name+", so it starts closed"))
	}
	w.Lock.Servers[name] = server
	return w.Grant(name, access)
}

// deniedElsewhere finds a deny outside the scope, which the ceiling does not see and a top-level ask would undo.
func (w *Workspace) deniedElsewhere(name string) (permissions.Rule, bool) {
	for _, setup := range w.state.OnMachine() {
		rules, ask := setup.TopLevel, permissions.Ask.For(permissions.Server(name).Wildcard())
		for _, rule := range rules {
			denied := rule.Action
			if rule.Covers(ask) {
				denied = ask.Action
			}
			if rule.Effect == permissions.Deny && w.state.Opened(rule.Source.File) == nil && rule.Overlaps(ask) && rules.Decide(denied, permissions.Any) == rule {
				return rule, true
			}
		}
	}
	return permissions.Rule{}, false
}

func (w *Workspace) checkServerName(name string) error {
	const rename = "Choose another name, or remove the other server first."
	if !allowlist.IsPlainName(name) || len(name) > maxServerName || strings.ContainsAny(name[:1], "._-") {
		return finding.BadName.Newf("%.120q cannot be the name of a server", name).
			WithFix(fmt.Sprintf("Use up to %d letters, digits, dots, hyphens and underscores, starting with a letter or digit.", maxServerName))
	}
	server := permissions.Server(name)
	if slices.Contains([]string{"servers", "timeout"}, name) || action.Caught(func(a string) bool { return permissions.Match(server.Wildcard(), a) }) {
		return finding.NameTaken.Newf("OpenCode uses the name %s for something of its own", name).WithFix("Choose another name.")
	}
	others := w.knownServers()
	for _, other := range slices.Sorted(maps.Keys(others)) {
		ours, theirs := server.Action(""), permissions.Server(other).Action("")
		var clash finding.Finding
		switch {
		case other == name:
			clash = finding.NameTaken.Newf("there is a server called %s already", name).WithFix(rename)
		case strings.HasPrefix(ours, theirs) || strings.HasPrefix(theirs, ours):
			clash = finding.PrefixCollision.Newf("%s would collide with %s: the rule for %s* catches the tools of both", name, other, min(ours, theirs)).WithFix(rename)
		default:
			continue
		}
		clash.File, clash.Line = others[other].File, others[other].Line
		return clash
	}
	return nil
}

// knownServers are the five and all that a host would load along with this scope.
func (w *Workspace) knownServers() map[string]permissions.Source {
	known := map[string]permissions.Source{}
	for _, server := range catalog.Keys() {
		known[string(server)] = permissions.Source{}
	}
	for _, setup := range w.state.OnMachine() {
		for name, server := range setup.Servers {
			// The plan has the scope's own files as they were before this run.
			if source := server.Sources[len(server.Sources)-1]; w.state.Opened(source.File) == nil {
				known[name] = source
			}
		}
	}
	for _, config := range w.state.Layers {
		for _, entry := range opencode.Entries(config.Root()) {
			if entry.Shelf.IsRead() {
				known[entry.Key()] = permissions.Source{File: config.Path, Line: entry.Line()}
			}
		}
	}
	return known
}

// RemoveServer takes out a server's entries, whoever wrote them, and its grants. Finish takes out its rules.
func (w *Workspace) RemoveServer(name string) error {
	_, recorded := w.Lock.Servers[name]
	if _, ours := catalog.Find(name); ours {
		return finding.OwnServer.New(name + " is one of Pantheon's five servers")
	}
	if !recorded && len(w.Entries(name)) == 0 {
		return w.unknownServer(name)
	}
	if other, remains := w.definedElsewhere(name); remains {
		uncovered := finding.ServerUncovered.At(other.File, other.Line, "has a server "+name+" too, which now applies here, without the entry and rules that are removed").
			WithFix("`pantheon mcp show " + name + "` says who may use it. Remove it there too, or undo this.")
		if !recorded && !slices.ContainsFunc(w.Entries(name), func(e Entry) bool { return !e.OnlySwitch() || !e.Off() }) {
			uncovered.Severity, uncovered.Message = finding.Error, "defines "+name+"; the "+w.Scope.Name()+" config only switches it off, so removing it there would switch it on"
			uncovered.Fix = "Remove it from this file, as with `pantheon mcp remove " + name + " --global`."
			return uncovered
		}
		w.Report(uncovered)
	}
	entries.Purge(w.state, name)
	return w.revoke(name)
}

// definedElsewhere finds a server of that name in a layer outside the scope.
func (w *Workspace) definedElsewhere(name string) (permissions.Source, bool) {
	for _, setup := range w.state.OnMachine() {
		for _, layer := range setup.Layers {
			for _, entry := range opencode.Entries(layer.Config) {
				if w.state.Opened(layer.Path) == nil && entry.Key() == name && entry.Shelf.IsRead() && !entry.OnlySwitch() {
					return permissions.Source{File: layer.Path, Line: entry.Line()}, true
				}
			}
		}
	}
	return permissions.Source{}, false
}

func (w *Workspace) unknownServer(name string) error {
	unknown := finding.UnknownServer.Newf("the %s config has no server %q%s", w.Scope.Name(), name, suggest.Hint(name, w.state.ServerNames())).
		WithFix("`pantheon mcp list` shows the servers; --project and --global choose where to look.")
	if source := w.knownServers()[name]; source.File != "" {
		unknown.Message += "; it is in " + w.Scope.Env.Short(source.File)
	}
	return unknown
}

// Finish writes the rules for servers that were added or removed, and saves. Other agents'
// edits wait for the next install, and only remarks on the subjects (servers or agents) are kept.
func (w *Workspace) Finish(subjects ...string) error {
	before := len(w.Findings)
	if err := w.RefreshRules(); err != nil {
		return err
	}
	roster.ReportDangling(w.state, w.earlier)
	if err := w.Save(); err != nil {
		return err
	}
	w.Review()
	w.Findings = append(w.Findings[:before], slices.DeleteFunc(w.Findings[before:], func(f finding.Finding) bool {
		return f.Severity != finding.Error && !f.Is(finding.LeftDangling) && !f.Is(finding.RuleOverruled) && !slices.ContainsFunc(subjects, func(name string) bool { return concerns(f, name) })
	})...)
	return nil
}

// concerns reports whether a finding is about an agent or server of that name, or a tool of that server.
func concerns(f finding.Finding, name string) bool {
	return slices.ContainsFunc(f.Subjects(), func(subject string) bool {
		return subject == name || strings.HasPrefix(subject, permissions.Server(name).Action(""))
	})
}
