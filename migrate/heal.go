package migrate

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Heal repairs what no host acts on, and keeps each config's form. An entry of a Python
// Pantheon server runs `program serve NAME` instead; `mcpServers` entries move to
// where OpenCode reads them; `permission.mcp` becomes rules that work and that never
// loosen a decision. Compare tells whose access changed.
func Heal(program string, files ...File) (Result, error) {
	result := newResult(files)
	err := result.editConfigs(func(e *editor, root *jsonc.Node, _ int) {
		e.freeNativeShelf(root)
		healed := map[*jsonc.Item]bool{}
		for _, entry := range opencode.Entries(root) {
			healed[entry.Item] = e.healPython(root, entry, program)
		}
		e.adoptIgnored(root, healed)
	})
	if err != nil {
		return Result{}, err
	}
	return withWorkingRules(result)
}

// RenameScripts gives the five Python servers' scripts their newer names, and changes nothing else.
func RenameScripts(files ...File) (Result, error) {
	result := newResult(files)
	err := result.editConfigs(func(e *editor, root *jsonc.Node, _ int) {
		for _, entry := range opencode.Entries(root) {
			if python, ok := legacy.RecogniseEntry(entry); ok && launch.Base(python.Path()) == python.Old {
				renamed := strings.TrimSuffix(python.Path(), python.Old) + python.New
				replaceWord(entry.Value, python.Path(), renamed)
				e.did("renamed", "%s   %s -> %s", entry.Key(), python.Path(), renamed)
			}
		}
	})
	return result, err
}

func replaceWord(entry *jsonc.Node, old, word string) {
	for _, holder := range []*jsonc.Node{entry, entry.Get("command"), entry.Get("args")} {
		for _, it := range holder.Items() {
			if it.Value.Text() == old && (holder != entry || it.Key() == "command") {
				setText(holder, it, word)
			}
		}
	}
}

// freeNativeShelf removes a switch that makes both hosts take mcp.servers for one server.
func (e *editor) freeNativeShelf(root *jsonc.Node) {
	shelf := root.Get("mcp", "servers")
	if !shelf.Get("enabled").Is(true) || shelf.Get("type").Kind() == jsonc.String {
		return
	}
	shelf.Delete("enabled")
	e.did("removed", `a stray "enabled" in mcp.servers`)
	for _, entry := range onShelf(root, opencode.Native) {
		e.noteStarting(entry)
	}
	dropIfEmpty(root.Get("mcp"), "servers")
}

func (e *editor) noteStarting(entry opencode.Entry) {
	if !entry.Off() {
		e.note(finding.ServerStarts, entry.Item, "was ignored and will now start, open to every agent that no rule denies it")
	}
}

func (e *editor) healPython(root *jsonc.Node, entry opencode.Entry, program string) bool {
	python, ok := legacy.RecogniseEntry(entry)
	if !ok {
		return false
	}
	if entry.Shelf == opencode.Ignored && isConfigured(root, entry.Key()) {
		e.dropShadowed(root.Get(entry.Shelf.Path()...), entry.Key())
		dropIfEmpty(root, entry.Shelf.Path()[0])
		return false
	}
	e.did("healed", "%s   %s -> pantheon serve %s", entry.Key(), python.Path(), python.Server)
	e.noteAll(python.Heal(entry, program))
	return true
}

func (e *editor) noteAll(notes legacy.Notes) {
	for _, note := range notes {
		e.note(note.Kind, note.Setting, note.Message)
	}
}

func isConfigured(root *jsonc.Node, name string) bool {
	return slices.ContainsFunc(opencode.Entries(root), func(e opencode.Entry) bool { return e.Shelf != opencode.Ignored && e.Key() == name })
}
