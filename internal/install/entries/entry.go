// Package entries writes, heals and removes the servers' entries in a scope's configs.
package entries

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// located is an owned.Entry with what only this package asks of it.
type located struct {
	opencode.Entry
	Config *owned.Config
}

func named(state *owned.State, name string) (found []located) {
	for _, e := range state.Entries(name) {
		found = append(found, located(e))
	}
	return found
}

func (e located) servesPantheon() bool { return owned.Serves(owned.Entry(e)) }
func (e located) isPantheon() bool     { return owned.IsPantheon(owned.Entry(e)) }
func (e located) serviceURL() string   { return owned.ServiceURL(e.Entry) }
func (e located) Recorded() bool       { return owned.Entry(e).Recorded() }

func (e located) holder() *jsonc.Node { return e.Config.Root().Get(e.Shelf.Path()...) }

// shelfIn is where a config takes our entries.
func shelfIn(state *owned.State, config *owned.Config) opencode.Shelf {
	if !opencode.NativeShelfUsable(config.Root()) {
		return opencode.Flat
	}
	if chosen := opencode.FormOf(state.Choices().Form); chosen != nil {
		return chosen.Shelf
	}
	return opencode.ShelfFor(config.Root())
}

// Add puts a new entry into the main config, built for the shelf that it goes on.
func Add(state *owned.State, name string, build func(opencode.Shelf) *jsonc.Node) error {
	shelf := shelfIn(state, state.Main)
	holder, err := state.Main.Container(jsonc.Object, shelf.Path()...)
	if err != nil {
		return err
	}
	holder.Append(jsonc.Member(name, build(shelf)))
	owned.EntriesOf(state.Main)[name] = owned.EntryRecord{}
	planning.Count(state.Plan, "added", "server")
	return nil
}

// move takes an entry to another shelf of its config.
func (e *located) move(shelf opencode.Shelf) error {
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
func (e located) dropEmptyShelf() {
	if e.Shelf == opencode.Ignored && e.holder().Len() == 0 {
		e.Config.Root().Remove(e.Config.Root().Member(e.Shelf.Path()[0]))
	}
}

// Remove takes out the entries of that name that the lock has as Pantheon's,
// and brings back what stood there.
func Remove(state *owned.State, name string) {
	_, oneOfFive := catalog.Find(name)
	for _, entry := range named(state, name) {
		switch {
		case !entry.Recorded() || !entry.Shelf.IsRead() || entry.OnlySwitch():
		case oneOfFive && !entry.servesPantheon():
			state.Report(finding.EntryKept.At(entry.Config.Path, entry.Line(), name+" runs a command of yours, so it is kept, and no rule of Pantheon's limits it any more"))
		default:
			takeOut(state, entry)
		}
	}
	for _, config := range state.Layers {
		delete(owned.EntriesOf(config), name)
	}
}

func takeOut(state *owned.State, entry located) {
	planning.Count(state.Plan, "removed", "server")
	record := owned.EntriesOf(entry.Config)[entry.Key()]
	for _, key := range record.Completed {
		entry.Value.Delete(key)
	}
	if record.Healed {
		state.Report(finding.NotRestored.At(entry.Config.Path, 0, "the Python entries that install healed are removed, not brought back"))
	}
	if len(record.Completed) > 0 {
		return
	}
	var former *jsonc.Node
	state.FromBackups(entry.Config.Path, record.Replaced, func(data []byte) bool {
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
		reportSettings(state, entry)
		entry.holder().Remove(entry.Item)
	}
}

// reportSettings names what the user gave one of the five entries, which cannot outlive its command.
func reportSettings(state *owned.State, entry located) {
	var theirs []string
	for _, member := range entry.Value.Members() {
		if !slices.Contains([]string{"type", "command", "enabled", "disabled"}, member.Key()) {
			theirs = append(theirs, member.Key())
		}
	}
	if len(theirs) > 0 && entry.servesPantheon() {
		state.Report(finding.SettingsRemoved.At(entry.Config.Path, 0, entry.Key()+" goes with your "+phrase.List(theirs)+", which only the backup keeps"))
	}
}

// entryDigest is too short to tell anything of a secret in the entry.
func entryDigest(entry opencode.Entry) string { return planning.Digest([]byte(entry.Value.JSON()))[:6] }

// arguments are those after the server's name, for an entry that serves Pantheon.
func (e located) arguments() []string {
	command, _ := launch.Parse(e.Command())
	return command.Arguments
}

// Purge is Remove, and then takes out the entries of that name that someone else wrote.
func Purge(state *owned.State, name string) {
	Remove(state, name)
	for _, entry := range named(state, name) {
		entry.holder().Remove(entry.Item)
		planning.Count(state.Plan, "removed", "server")
	}
}
