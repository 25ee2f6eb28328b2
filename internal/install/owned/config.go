package owned

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Config is a user's JSONC file. It remembers each container that it opened
// for us, and puts that back as it was once nothing of ours is left in it.
type Config struct {
	Path string

	doc     *jsonc.Document
	record  *configRecord
	existed bool
	schema  bool // a new file names OpenCode's schema, or V1 would edit it
}

type configRecord struct {
	Created    bool                       `json:"created,omitempty"`
	Containers map[string]containerRecord `json:"containers,omitempty"`
	Entries    map[string]EntryRecord     `json:"entries,omitempty"`
	Blocks     map[string]BlockRecord     `json:"rules,omitempty"`
}

// containerRecord is what stood in a container's place; with no field set, nothing did.
type containerRecord struct {
	// Closing is the blank text inside one that was empty and on one line.
	Closing *string `json:"closing,omitempty"`
	// Scalar is the JSON of a null, or of a `permission` that was one word.
	Scalar string `json:"scalar,omitempty"`
}

func (r containerRecord) created() bool { return r.Closing == nil && r.Scalar == "" }

func (r *configRecord) prepare() {
	r.Containers = orMap(r.Containers, map[string]containerRecord{})
	r.Entries = orMap(r.Entries, map[string]EntryRecord{})
	r.Blocks = orMap(r.Blocks, map[string]BlockRecord{})
}

// isEmpty lets go of containers that now hold only the user's values.
func (r *configRecord) isEmpty() bool { return len(r.Entries)+len(r.Blocks) == 0 }

// holdsSomeOf reports whether the file has an entry, or a rule for a server or the policy, that the record names.
func (c *Config) holdsSomeOf(record *configRecord) bool {
	for at, was := range record.Blocks {
		form, ours := FormAt(KeysOf(at)), permissions.Rules(slices.Concat(was.Servers, was.Policy))
		if now := form.AllRules("", form.Items(c.Root().Get(KeysOf(at)...))...); len(ours.Without(now)) < len(ours) {
			return true
		}
	}
	return slices.ContainsFunc(opencode.Entries(c.Root()), func(e opencode.Entry) bool {
		_, recorded := record.Entries[e.Key()]
		return recorded
	})
}

// FormAt is the form of the block that a record has under these keys.
func FormAt(keys []string) *opencode.Form {
	if len(keys) == 0 {
		return opencode.ObjectForm
	}
	return cmp.Or(opencode.FormUnder(keys[len(keys)-1]), opencode.ObjectForm)
}

// BlocksOf are Pantheon's rules in a config, by their Pointer.
func BlocksOf(c *Config) map[string]BlockRecord { return c.record.Blocks }

// EntriesOf are Pantheon's entries in a config, by name.
func EntriesOf(c *Config) map[string]EntryRecord { return c.record.Entries }

// Root is the file's object, or nil while it has none.
func (c *Config) Root() *jsonc.Node { return c.doc.Root }

// Container returns the object or array at keys, ready to be added to, and creates what is missing.
func (c *Config) Container(kind jsonc.Kind, keys ...string) (*jsonc.Node, error) {
	c.ensureRoot()
	node := c.Root()
	for depth, key := range keys {
		fresh := jsonc.NewObject()
		if depth == len(keys)-1 && kind == jsonc.Array {
			fresh = jsonc.NewArray()
		}
		at, member := Pointer(keys[:depth+1]...), node.Member(key)
		switch {
		case member == nil:
			c.noteClosing(node, keys[:depth])
			node.Append(jsonc.Member(key, fresh))
			c.record.Containers[at] = containerRecord{}
		case member.Value.Kind() == fresh.Kind():
		case member.Value.Kind() == jsonc.Null || mayBeOneWord(keys[:depth+1]) && member.Value.Kind() == jsonc.String:
			c.record.Containers[at] = containerRecord{Scalar: member.Value.JSON()}
			if member.Value.Kind() == jsonc.String {
				fresh.Append(jsonc.Member(permissions.Any, jsonc.NewString(member.Value.Text())).At(member.Line()))
			}
			node.Replace(member, fresh)
		default:
			return nil, c.wrongKind(member, keys[:depth+1], fresh.Kind())
		}
		node = node.Get(key)
	}
	c.noteClosing(node, keys)
	return node, nil
}

// mayBeOneWord is true of a `permission`, and of an action in it: the word stands for {"*": word}.
func mayBeOneWord(keys []string) bool {
	return slices.Contains(keys[max(0, len(keys)-2):], opencode.ObjectForm.RulesKey)
}

func (c *Config) ensureRoot() {
	if c.Root() != nil {
		return
	}
	root := jsonc.NewObject()
	c.record.Created = !c.existed
	if c.record.Created && c.schema {
		root.Set("$schema", jsonc.NewString(opencode.Schema))
	}
	c.doc.SetRoot(root)
	c.record.Containers[Pointer()] = containerRecord{}
}

func (c *Config) noteClosing(node *jsonc.Node, keys []string) {
	_, known := c.record.Containers[Pointer(keys...)]
	if closing, oneLine := node.Closing(); oneLine && !known {
		c.record.Containers[Pointer(keys...)] = containerRecord{Closing: &closing}
	}
}

func (c *Config) wrongKind(member *jsonc.Item, keys []string, want jsonc.Kind) error {
	shape := "an object, in { }"
	if want == jsonc.Array {
		shape = "a list, in [ ]"
	}
	return finding.BadValue.Atf(c.Path, member.Line(), "%s must be %s", strings.Join(keys, "."), shape).
		WithFix("Correct or remove it, and run the command again.")
}

// MadeByUs reports whether we made the container at keys and nothing but containers of ours is in it.
func MadeByUs(c *Config, keys ...string) bool {
	record, known := c.record.Containers[Pointer(keys...)]
	return known && record.created() && !slices.ContainsFunc(c.Root().Get(keys...).Items(), func(it *jsonc.Item) bool {
		return !MadeByUs(c, append(slices.Clone(keys), it.Key())...)
	})
}

// Bytes ends the editing: it closes the containers that are empty again, deepest first, and returns the file; nil for none.
func (c *Config) Bytes() []byte {
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(c.record.Containers))) {
		if c.close(KeysOf(at), c.record.Containers[at]) {
			delete(c.record.Containers, at)
		}
	}
	data := c.doc.Bytes()
	if len(data) == 0 && (c.record.Created || !c.existed) {
		return nil
	}
	return data
}

func (c *Config) close(keys []string, record containerRecord) (closed bool) {
	node := c.Root().Get(keys...)
	if node.Kind() != jsonc.Object && node.Kind() != jsonc.Array {
		return true
	}
	if record.Closing != nil {
		node.Reclose(*record.Closing)
		return node.Len() == 0
	}
	// A user's comment keeps its container.
	if node.Len() > 1 || len(node.Comments()) > 0 {
		return false
	}
	if len(keys) == 0 {
		return c.closeRoot()
	}
	parent := c.Root().Get(keys[:len(keys)-1]...)
	member := parent.Member(keys[len(keys)-1])
	switch {
	case record.created() && node.Len() == 0:
		parent.Remove(member)
	case gjson.Valid(record.Scalar) && (node.Get(permissions.Any).JSON() == record.Scalar || record.Scalar == "null" && node.Len() == 0):
		parent.Replace(member, jsonc.FromJSON(record.Scalar))
	default:
		return false
	}
	return true
}

func (c *Config) closeRoot() bool {
	root := c.Root()
	onlySchema := c.record.Created && root.Get("$schema").Text() == opencode.Schema
	// With comments of the user's around it, a file that we created stays one that V1 can read.
	if root.Len() > 0 && !onlySchema || c.record.Created && len(c.doc.Comments()) > 0 {
		return false
	}
	c.doc.SetRoot(nil)
	return true
}
