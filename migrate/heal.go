package migrate

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/jsonc"
	"github.com/pantheon/pantheon/internal/legacy"
	"github.com/pantheon/pantheon/internal/opencode"
)

// Heal repairs what no host acts on, and keeps each config's form. An entry of a Python
// Pantheon server runs `program serve NAME` instead; `mcpServers` entries move to
// where OpenCode reads them; `permission.mcp` becomes rules that work and that never
// loosen a decision. Compare tells whose access changed.
func Heal(program string, files ...File) (Result, error) {
	result := newResult(files)
	err := result.editConfigs(func(e *editor, root *jsonc.Node, _ int) {
		e.freeNativeShelf(root)
		for _, entry := range opencode.Entries(root) {
			e.healPython(root, entry, program)
		}
		e.adoptIgnored(root)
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
			if python, ok := legacy.RecogniseEntry(entry); ok && legacy.Base(python.Path()) == python.Old {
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

func (e *editor) healPython(root *jsonc.Node, entry opencode.Entry, program string) {
	python, ok := legacy.RecogniseEntry(entry)
	if !ok {
		return
	}
	if entry.Shelf == opencode.Ignored && isConfigured(root, entry.Key()) {
		e.dropShadowed(root.Get(entry.Shelf.Path()...), entry.Key())
		dropIfEmpty(root, entry.Shelf.Path()[0])
		return
	}
	kept, dropped := python.Options()
	python.Heal(entry, slices.Concat([]string{program, "serve", python.Server}, kept))
	e.did("healed", "%s   %s -> pantheon serve %s", entry.Key(), python.Path(), python.Server)
	if len(dropped) > 0 {
		e.note(finding.OptionDropped, entry.Item, "`pantheon serve` does not take "+strings.Join(dropped, ", ")+", which is left out")
	}
}

func isConfigured(root *jsonc.Node, name string) bool {
	return slices.ContainsFunc(opencode.Entries(root), func(e opencode.Entry) bool { return e.Shelf != opencode.Ignored && e.Key() == name })
}
