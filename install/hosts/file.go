package hosts

import (
	"slices"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// serverFile is a host's config, opened for edits that leave every other byte as it is.
type serverFile interface {
	find(name string) (storedEntry, bool)
	add(name string, entry *jsonc.Node) error
	setCommand(name string, command []string, dropCwd bool) error
	remove(name string) error
	// bytes ends the editing; nil is no file.
	bytes() []byte
}

// storedEntry is what an entry in a file runs.
type storedEntry struct {
	command []string
	cwd     string
	line    int
}

func (h Host) open(record *install.HostRecord, path string, data []byte) (serverFile, error) {
	if h.Name == codex {
		return openTOML(h.shelf, record, path, data)
	}
	config, err := record.Edit(path, data)
	return jsonFile{config, h.shelf}, err
}

type jsonFile struct {
	config *install.Config
	shelf  string
}

func (f jsonFile) find(name string) (storedEntry, bool) {
	item := f.config.Root().Get(f.shelf).Member(name)
	if item == nil {
		return storedEntry{}, false
	}
	return storedEntry{opencode.Entry{Item: item}.Command(), item.Value.Get("cwd").Text(), item.Line()}, true
}

func (f jsonFile) add(name string, entry *jsonc.Node) error {
	shelf, err := f.config.Container(jsonc.Object, f.shelf)
	if err == nil {
		shelf.Append(jsonc.Member(name, entry))
	}
	return err
}

func (f jsonFile) setCommand(name string, command []string, dropCwd bool) error {
	entry := f.config.Root().Get(f.shelf, name)
	if entry.Get("command").Text() != command[0] {
		entry.Set("command", jsonc.NewString(command[0]))
	}
	if args, _ := entry.Get("args").Strings(); !slices.Equal(args, command[1:]) {
		if member := entry.Member("args"); member != nil {
			entry.Annotate(member, member.Value.Comments()...)
		}
		entry.Set("args", jsonc.NewStrings(command[1:]...))
	}
	if dropCwd {
		entry.Delete("cwd")
	}
	return nil
}

func (f jsonFile) remove(name string) error {
	f.config.Root().Get(f.shelf).Delete(name)
	return nil
}

func (f jsonFile) bytes() []byte { return f.config.Bytes() }
