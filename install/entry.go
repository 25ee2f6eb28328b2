package install

import (
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Entry is a server's entry in one of the scope's configs.
type Entry struct {
	opencode.Entry
	Config *Config
}

// entryRecord marks an entry as ours. It is found by name, since migrating moves it.
type entryRecord struct {
	// Completed are the keys that we added to an entry that was only a switch.
	Completed []string `json:"completed,omitempty"`
	// Replaced identifies, among the backups, someone else's entry that was there.
	Replaced string `json:"replaced,omitempty"`
}

// Entries are the scope's entries with that name, on every shelf, in load order.
func (w *Workspace) Entries(name string) (found []Entry) {
	for _, config := range w.layers {
		for _, entry := range opencode.Entries(config.Root()) {
			if entry.Key() == name {
				found = append(found, Entry{entry, config})
			}
		}
	}
	return found
}

// serverNames are those that the scope's configs or its lock know.
func (w *Workspace) serverNames() []string {
	names := slices.Sorted(maps.Keys(w.Lock.Servers))
	for _, config := range w.layers {
		for _, entry := range opencode.Entries(config.Root()) {
			names = append(names, entry.Key())
		}
	}
	return names
}

func (e Entry) isRead() bool { return e.Shelf == opencode.Flat || e.Shelf == opencode.Native }

// Recorded reports whether the lock has the entry as Pantheon's.
func (e Entry) Recorded() bool {
	_, recorded := e.Config.record.Entries[e.Key()]
	return recorded
}

// servesPantheon reports whether the entry runs `pantheon serve` for the server whose name it has.
func (e Entry) servesPantheon() bool {
	command := e.Command()
	return len(command) >= 3 && command[1] == "serve" && e.Key() == launch.Program+"-"+command[2] &&
		(e.Recorded() || strings.HasPrefix(strings.ToLower(legacy.Base(command[0])), launch.Program))
}

func (e Entry) isPantheon() bool {
	_, python := legacy.RecogniseEntry(e.Entry)
	return python || e.servesPantheon() || e.serviceURL() != ""
}

func (c *Config) holdsPantheon() bool {
	return slices.ContainsFunc(opencode.Entries(c.Root()), func(e opencode.Entry) bool { return Entry{e, c}.isPantheon() })
}

func (e Entry) holder() *jsonc.Node { return e.Config.Root().Get(e.Shelf.Path()...) }

// shelfIn is where a config takes our entries.
func (w *Workspace) shelfIn(config *Config) opencode.Shelf {
	switch form := w.Lock.choices().Form; {
	case form == permissions.V1 || !opencode.NativeShelfUsable(config.Root()):
		return opencode.Flat
	case form == permissions.V2:
		return opencode.Native
	}
	return opencode.ShelfFor(config.Root())
}

// AddEntry puts a new entry into the main config, built for the shelf that it goes on.
func (w *Workspace) AddEntry(name string, build func(opencode.Shelf) *jsonc.Node) error {
	shelf := w.shelfIn(w.main)
	holder, err := w.main.Container(jsonc.Object, shelf.Path()...)
	if err != nil {
		return err
	}
	holder.Append(jsonc.Member(name, build(shelf)))
	w.main.record.Entries[name] = entryRecord{}
	planning.Count(w.Plan, "added", "server")
	return nil
}

// move takes an entry to another shelf of its config.
func (e *Entry) move(shelf opencode.Shelf) error {
	from := e.holder()
	to, err := e.Config.Container(jsonc.Object, shelf.Path()...)
	if err != nil {
		return err
	}
	// All that can be in the way is a switch for this very server, which is the user's last word.
	for _, setting := range to.Get(e.Key()).Members() {
		e.Value.Set(setting.Key(), setting.Value.Clone())
	}
	to.Delete(e.Key())
	to.Append(from.Detach(e.Item))
	e.dropEmptyShelf()
	e.Shelf = shelf
	e.Reshape(shelf)
	return nil
}

// dropEmptyShelf removes an mcpServers that held nothing but Pantheon's entries.
func (e Entry) dropEmptyShelf() {
	if e.Shelf == opencode.Ignored && e.holder().Len() == 0 {
		e.Config.Root().Remove(e.Config.Root().Member(e.Shelf.Path()[0]))
	}
}

// RemoveEntry takes out the entries of that name that the lock has as Pantheon's,
// and brings back what stood there.
func (w *Workspace) RemoveEntry(name string) {
	_, oneOfFive := ourServer(name)
	for _, entry := range w.Entries(name) {
		switch {
		case !entry.Recorded() || !entry.isRead() || entry.OnlySwitch():
		case oneOfFive && !entry.servesPantheon():
			w.Report(finding.EntryKept.At(entry.Config.Path, entry.Line(), name+" runs a command of yours, so it is kept, and no rule of Pantheon's limits it any more"))
		default:
			w.takeOut(entry)
		}
	}
	for _, config := range w.layers {
		delete(config.record.Entries, name)
	}
}

func (w *Workspace) takeOut(entry Entry) {
	planning.Count(w.Plan, "removed", "server")
	record := entry.Config.record.Entries[entry.Key()]
	for _, key := range record.Completed {
		entry.Value.Delete(key)
	}
	if len(record.Completed) > 0 {
		return
	}
	var former *jsonc.Node
	w.fromBackups(entry.Config.Path, record.Replaced, func(data []byte) bool {
		for _, old := range opencode.Entries(opencode.ConfigLayer("", data).Config) {
			if old.Key() == entry.Key() && entryDigest(old) == record.Replaced {
				former = old.Value
			}
		}
		return former != nil
	})
	if former != nil {
		entry.holder().Replace(entry.Item, former)
	} else {
		w.reportSettings(entry)
		entry.holder().Remove(entry.Item)
	}
}

// reportSettings names what the user gave one of the five entries, which cannot outlive its command.
func (w *Workspace) reportSettings(entry Entry) {
	var theirs []string
	for _, member := range entry.Value.Members() {
		if !slices.Contains([]string{"type", "command", "enabled", "disabled"}, member.Key()) {
			theirs = append(theirs, member.Key())
		}
	}
	if len(theirs) > 0 && entry.servesPantheon() {
		w.Report(finding.SettingsRemoved.At(entry.Config.Path, 0, entry.Key()+" goes with your "+phrase.List(theirs)+", which only the backup keeps"))
	}
}

// entryDigest is too short to tell anything of a secret in the entry.
func entryDigest(entry opencode.Entry) string { return planning.Digest([]byte(entry.Value.JSON()))[:6] }
