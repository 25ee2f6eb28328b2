package opencode

import (
	"cmp"
	"slices"

	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Shelf is where in a config a server's entry lies.
type Shelf int

// No host reads Ignored, and neither finds a server on Lost.
const (
	Flat    Shelf = iota // mcp.<name>
	Native               // mcp.servers.<name>
	Ignored              // mcpServers.<name>
	Lost                 // mcp.servers.<name>, beside a stray "enabled"
)

// IsRead reports whether the hosts find servers on the shelf.
func (s Shelf) IsRead() bool { return s == Flat || s == Native }

// Path is the keys that lead to the shelf.
func (s Shelf) Path() []string {
	switch s {
	case Flat:
		return []string{"mcp"}
	case Ignored:
		return []string{"mcpServers"}
	}
	return []string{"mcp", "servers"}
}

// Entry is one server's entry in one config.
type Entry struct {
	*jsonc.Item
	Shelf Shelf
}

// Entries are a config's server entries on every shelf.
func Entries(config *jsonc.Node) (entries []Entry) {
	add := func(shelf Shelf, skip func(*jsonc.Item) bool) {
		for _, member := range config.Get(shelf.Path()...).Members() {
			if !skip(member) {
				entries = append(entries, Entry{member, shelf})
			}
		}
	}
	add(Flat, func(it *jsonc.Item) bool {
		return (it.Key() == "servers" || it.Key() == "timeout") && it.Value.Get("type").Kind() != jsonc.String
	})
	notObject := func(it *jsonc.Item) bool { return it.Value.Kind() != jsonc.Object }
	switch {
	case config.Get("mcp", "servers", "type").Kind() == jsonc.String:
	case NativeShelfUsable(config):
		add(Native, notObject)
	default:
		add(Lost, notObject)
	}
	add(Ignored, notObject)
	return entries
}

// NativeShelfUsable is false when the hosts take mcp.servers itself for a server.
func NativeShelfUsable(config *jsonc.Node) bool {
	return !slices.ContainsFunc([]string{"type", "enabled"}, func(key string) bool {
		kind := config.Get("mcp", "servers", key).Kind()
		return kind != jsonc.Absent && kind != jsonc.Object
	})
}

// ShelfFor is where a new entry goes: native only where one already is.
func ShelfFor(config *jsonc.Node) Shelf {
	if slices.ContainsFunc(Entries(config), func(e Entry) bool { return e.Shelf == Native }) {
		return Native
	}
	return Flat
}

// Command is the program and its arguments, in OpenCode's form or as `command` and `args`.
func (e Entry) Command() []string {
	command, _ := e.Value.Get("command").Strings()
	if program := e.Value.Get("command").Text(); program != "" {
		command = []string{program}
	}
	args, _ := e.Value.Get("args").Strings()
	return append(command, args...)
}

// Off reports whether the user has switched the entry off, in either form's words.
func (e Entry) Off() bool {
	return e.Value.Get("enabled").Is(false) || e.Value.Get("disabled").Is(true)
}

// OnlySwitch reports whether the entry just switches or tunes one defined elsewhere.
func (e Entry) OnlySwitch() bool {
	return e.Value.Kind() == jsonc.Object && e.Value.Get("command") == nil && e.Value.Get("url") == nil
}

// LocalEntry is the value of a new entry that runs a command.
func LocalEntry(shelf Shelf, command []string) *jsonc.Node {
	// These paths are fixed and the values valid, so sjson cannot fail.
	entry, _ := sjson.SetRaw(`{"type":"local"}`, "command", jsonc.NewStrings(command...).JSON())
	if shelf == Flat {
		entry, _ = sjson.Set(entry, "enabled", true)
	}
	return jsonc.FromJSON(entry)
}

// SwitchOn is the key of an entry's switch that both hosts honour on a shelf.
func SwitchOn(shelf Shelf) string {
	if shelf == Native {
		return "disabled"
	}
	return "enabled"
}

// Reshape puts an entry's switch and timeout into the words that both hosts honour on a shelf.
func (e Entry) Reshape(shelf Shelf) {
	fields, off := e.Value, e.Off()
	right, wrong := SwitchOn(shelf), SwitchOn(Native)
	if shelf == Native {
		wrong = SwitchOn(Flat)
	}
	if member := fields.Member(wrong); member != nil && member.Value.Kind() == jsonc.Bool {
		if fields.Member(right) == nil {
			member.Rename(right)
		}
		fields.Delete(wrong)
		fields.Set(right, jsonc.NewBool(off == (shelf == Native)))
	}
	switch timeout := fields.Get("timeout"); {
	case shelf == Native && timeout.Kind() == jsonc.Number:
		phases := jsonc.NewObject().Inline()
		for _, phase := range []string{"startup", "catalog", "execution"} {
			phases.Set(phase, jsonc.FromJSON(timeout.JSON()))
		}
		fields.Set("timeout", phases)
	case shelf == Flat && timeout.Kind() == jsonc.Object:
		member := fields.Member("timeout")
		if limit := cmp.Or(timeout.Get("execution"), timeout.Get("catalog"), timeout.Get("startup")); limit != nil {
			fields.Annotate(member, timeout.Comments()...)
			fields.Replace(member, jsonc.FromJSON(limit.JSON()))
		} else {
			fields.Remove(member)
		}
	}
}
