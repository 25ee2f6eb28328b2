package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// editor changes one file, and collects what there is to say about it.
type editor struct {
	file  string
	root  *jsonc.Node
	notes []Note
	paths map[*jsonc.Item]string // of the members, as they were before any edit
}

func newEditor(file File, root *jsonc.Node) *editor {
	e := &editor{file: file.name(), root: root, paths: map[*jsonc.Item]string{}}
	e.notePaths(root, "")
	return e
}

func (e *editor) notePaths(container *jsonc.Node, prefix string) {
	for _, it := range container.Items() {
		e.paths[it] = strings.Trim(prefix+"."+it.Key(), ".")
		e.notePaths(it.Value, e.paths[it])
	}
}

func (e *editor) note(kind finding.Kind, at *jsonc.Item, message string) {
	note := noteOf(kind.At(e.file, at.Line(), message))
	note.Setting = cmp.Or(e.paths[at], at.Key())
	e.notes = append(e.notes, note)
}

// noteOf is a finding in this package's terms, in which an error is a loss.
func noteOf(f finding.Finding) Note {
	kind := map[finding.Severity]Kind{finding.Note: Remark, finding.Warning: Warning, finding.Error: Loss}[f.Severity]
	return Note{Kind: kind, Code: f.Code, File: f.File, Line: f.Line, Message: f.Message, Fix: f.Fix}
}

func (e *editor) did(verb, format string, args ...any) {
	e.notes = append(e.notes, Note{Kind: Change, Code: verb, File: e.file, Message: fmt.Sprintf(format, args...)})
}

func (e *editor) lose(at *jsonc.Item, why string) { e.note(finding.CannotExpress, at, why) }

// loseLimit is lose for a setting that keeps agents from something.
func (e *editor) loseLimit(at *jsonc.Item, why, fix string) {
	if at != nil {
		e.note(finding.CannotExpress.WithFix(fix), at, why)
		e.notes[len(e.notes)-1].Limit = true
	}
}

// loseAll reports those of the keys that object has. They stay in the file.
func (e *editor) loseAll(object *jsonc.Node, why string, keys ...string) {
	for _, key := range keys {
		if it := object.Member(key); it != nil {
			e.lose(it, why)
		}
	}
}

// discard is loseAll for keys that would do harm if they stayed.
func (e *editor) discard(object *jsonc.Node, why string, keys ...string) {
	e.loseAll(object, why+"; it is removed", keys...)
	for _, key := range keys {
		object.Delete(key)
	}
}

// dropShadowed removes a key that the host does not read because another one overrides it.
func (e *editor) dropShadowed(object *jsonc.Node, key string) {
	if it := object.Member(key); it != nil {
		e.note(finding.Shadowed, it, "removed, since its other form overrides it")
		object.Delete(key)
	}
}

// rename gives a member another key, in place of any that has it. It returns nil when there is no such member.
func (e *editor) rename(object *jsonc.Node, from, to string) *jsonc.Item {
	it := only(object, from)
	if it != nil {
		e.dropShadowed(object, to)
		it.Rename(to)
	}
	return it
}

// move takes a member to the end of another object, in place of any that has its key there.
func (e *editor) move(from *jsonc.Node, key string, to *jsonc.Node, newKey string) {
	if it := only(from, key); it != nil {
		e.dropShadowed(to, newKey)
		from.Detach(it).Rename(newKey)
		to.Append(it)
	}
}

// nest moves a member into the object under a sibling key, which is made in its place if need be.
func (e *editor) nest(object *jsonc.Node, key, under, newKey string) {
	it := only(object, key)
	if it == nil {
		return
	}
	if inner := object.Get(under); key != under && isObject(inner) {
		e.move(object, key, inner, newKey)
		return
	}
	it.Rename(newKey)
	wrap(object, it, under)
}

// lift moves a member of the object under a key out beside it, and removes that object once it is empty.
func (e *editor) lift(object *jsonc.Node, under, key, newKey string) *jsonc.Item {
	inner := object.Get(under)
	it := only(inner, key)
	if it == nil {
		return nil
	}
	e.dropShadowed(object, newKey)
	inner.Detach(it).Rename(newKey)
	outer := only(object, under)
	object.Insert(object.Index(outer)+1, it)
	dropIfEmpty(object, under)
	return it
}

// wrap puts a member inside a new object that takes its place, and that of any other member with that key.
func wrap(object *jsonc.Node, it *jsonc.Item, key string) {
	inner := jsonc.NewObject(it)
	if it.Line() == object.Line() && it.Line() > 0 && it.Value.Len() == 0 {
		inner.Inline()
	}
	outer := jsonc.Member(key, inner)
	index := object.Index(it)
	object.Detach(it)
	object.Insert(index, outer)
	keepOnly(object, outer)
}

// only is the member that counts for a key. Earlier ones are removed, or renaming it would bring them to life.
func only(object *jsonc.Node, key string) *jsonc.Item {
	it := object.Member(key)
	if it != nil {
		keepOnly(object, it)
	}
	return it
}

func keepOnly(object *jsonc.Node, kept *jsonc.Item) {
	for _, it := range object.Items() {
		if it != kept && it.Key() == kept.Key() {
			object.Remove(it)
		}
	}
}

// deduplicated leaves each key once, as JavaScript reads an object, and returns the members.
func deduplicated(object *jsonc.Node) []*jsonc.Item {
	members := object.Members()
	if !isObject(object) || len(members) == object.Len() {
		return members
	}
	for i, it := range members {
		if object.Index(it) != i {
			object.Insert(i, object.Detach(it))
		}
		keepOnly(object, it)
	}
	return members
}

// replace gives an item another value, and keeps the comments of the old one above it.
func replace(parent *jsonc.Node, it *jsonc.Item, value *jsonc.Node) {
	parent.Annotate(it, it.Value.Comments()...)
	parent.Replace(it, value)
}

// setText changes a string only when it differs, so that its spelling survives.
func setText(parent *jsonc.Node, it *jsonc.Item, text string) {
	if it.Value.Kind() != jsonc.String || it.Value.Text() != text {
		replace(parent, it, jsonc.NewString(text))
	}
}

// retype moves the items of a container into an empty one of the other kind, which takes its place.
func retype(parent *jsonc.Node, it *jsonc.Item, empty *jsonc.Node) {
	old := it.Value
	parent.Replace(it, empty)
	empty.Splice(0, jsonc.Element(old))
}

// unwrap replaces a container by its items.
func unwrap(parent *jsonc.Node, it *jsonc.Item) {
	index := parent.Index(it)
	parent.Splice(index, parent.Detach(it))
}

// joinLists puts the elements of the list under one key before or after those under another.
func joinLists(object *jsonc.Node, from, to string, before bool) {
	it, list := only(object, from), object.Get(to)
	switch {
	case it == nil:
	case list == nil:
		it.Rename(to)
	case before:
		list.Splice(0, object.Detach(it))
	default:
		list.Splice(list.Len(), object.Detach(it))
	}
}

// section is the object under a key, made at the end if it is missing; nil when the key holds something else.
func section(object *jsonc.Node, key string) *jsonc.Node {
	if isObject(object) && object.Get(key) == nil {
		object.Set(key, jsonc.NewObject())
	}
	if inner := object.Get(key); isObject(inner) {
		return inner
	}
	return nil
}

func dropIfEmpty(object *jsonc.Node, key string) {
	if value := object.Get(key); value.Len() == 0 && (isObject(value) || value.Kind() == jsonc.Array) {
		object.Delete(key)
	}
}

func isObject(value *jsonc.Node) bool { return value.Kind() == jsonc.Object }

// absentOr reports whether a value is missing or of one of the kinds.
func absentOr(value *jsonc.Node, kinds ...jsonc.Kind) bool {
	return value == nil || slices.Contains(kinds, value.Kind())
}

// misfit is the first of the keys whose value is of none of the kinds.
func misfit(object *jsonc.Node, kind jsonc.Kind, keys ...string) (found *jsonc.Item) {
	for _, key := range keys {
		if !absentOr(object.Get(key), kind) {
			found = cmp.Or(found, object.Member(key))
		}
	}
	return found
}

// place stands for a setting that is no member of an object, in a note.
func place(setting string, line int) *jsonc.Item { return jsonc.Member(setting, nil).At(line) }
