package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

const maxServerName = 100

// Access is what one agent is to have of a server: the tools, or with none, all of it.
type Access struct {
	Agent string   `json:"agent"`
	Tools []string `json:"tools,omitempty"`
}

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
		w.Report(finding.ServerDenied.At(rule.Source.File, rule.Source.Line, "your rule "+quoted(rule)+" denies tools of "+name+", so it starts closed"))
	}
	w.Lock.Servers[name] = server
	return w.Grant(name, access)
}

// deniedElsewhere finds a deny outside the scope, which the ceiling does not see and a top-level ask would undo.
func (w *Workspace) deniedElsewhere(name string) (permissions.Rule, bool) {
	for _, host := range opencode.Hosts() {
		rules, ask := w.resolve(host).TopLevel, permissions.Ask.For(permissions.Server(name).Wildcard())
		for _, rule := range rules {
			denied := rule.Action
			if rule.Covers(ask) {
				denied = ask.Action
			}
			if rule.Effect == permissions.Deny && w.configs[rule.Source.File] == nil && rule.Overlaps(ask) && rules.Decide(denied, permissions.Any) == rule {
				return rule, true
			}
		}
	}
	return permissions.Rule{}, false
}

func (w *Workspace) checkServerName(name string) error {
	const rename = "Choose another name, or remove the other server first."
	if !isPlainName(name) || len(name) > maxServerName || strings.ContainsAny(name[:1], "._-") {
		return finding.BadName.Newf("%.120q cannot be the name of a server", name).
			WithFix(fmt.Sprintf("Use up to %d letters, digits, dots, hyphens and underscores, starting with a letter or digit.", maxServerName))
	}
	server := permissions.Server(name)
	hostActions := []string{
		"apply_patch", "doom_loop", "external_directory", "list_mcp_resources", "opencode_read_mcp_resource", "plan_enter", "read_mcp_resource",
	}
	if slices.Contains([]string{"servers", "timeout"}, name) || slices.ContainsFunc(hostActions, func(a string) bool { return permissions.Match(server.Wildcard(), a) }) {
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
	for _, server := range ourServers() {
		known[string(server)] = permissions.Source{}
	}
	for _, host := range opencode.Hosts() {
		for name, server := range w.resolve(host).Servers {
			// The plan has the scope's own files as they were before this run.
			if source := server.Sources[len(server.Sources)-1]; w.configs[source.File] == nil {
				known[name] = source
			}
		}
	}
	for _, config := range w.layers {
		for _, entry := range opencode.Entries(config.Root()) {
			if (Entry{entry, config}).isRead() {
				known[entry.Key()] = permissions.Source{File: config.Path, Line: entry.Line()}
			}
		}
	}
	return known
}

// RemoveServer takes out a server's entries, whoever wrote them, and its grants. Finish takes out its rules.
func (w *Workspace) RemoveServer(name string) error {
	_, recorded := w.Lock.Servers[name]
	if _, ours := ourServer(name); ours {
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
	w.RemoveEntry(name)
	for _, entry := range w.Entries(name) {
		entry.holder().Remove(entry.Item)
		planning.Count(w.Plan, "removed", "server")
	}
	return w.revoke(name)
}

// definedElsewhere finds a server of that name in a layer outside the scope.
func (w *Workspace) definedElsewhere(name string) (permissions.Source, bool) {
	for _, host := range opencode.Hosts() {
		for _, layer := range w.resolve(host).Layers {
			for _, entry := range opencode.Entries(layer.Config) {
				if w.configs[layer.Path] == nil && entry.Key() == name && (Entry{Entry: entry}).isRead() && !entry.OnlySwitch() {
					return permissions.Source{File: layer.Path, Line: entry.Line()}, true
				}
			}
		}
	}
	return permissions.Source{}, false
}

func (w *Workspace) unknownServer(name string) error {
	unknown := finding.UnknownServer.Newf("the %s config has no server %q%s", w.Scope.Name(), name, suggest.Hint(name, w.serverNames())).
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
	if err := w.Save(); err != nil {
		return err
	}
	w.Review()
	w.Findings = append(w.Findings[:before], slices.DeleteFunc(w.Findings[before:], func(f finding.Finding) bool {
		return f.Severity != finding.Error && !slices.ContainsFunc(subjects, func(name string) bool { return mentions(f.Message, name) })
	})...)
	return nil
}

// mentions looks for the name, or a tool of that server, as a whole word.
func mentions(message, name string) bool {
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" ,;:'\"`()", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return word == name || strings.HasPrefix(word, permissions.Server(name).Action(""))
	})
}
