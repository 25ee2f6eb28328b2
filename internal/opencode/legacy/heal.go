package legacy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Heal makes the entry run `program serve NAME`, with the options that it had and then extra, and keeps the
// rest of what the user set. One under mcpServers is put into OpenCode's words; the caller moves it.
//
//	if python, ok := legacy.RecogniseEntry(entry); ok {
//		findings := python.Heal(entry, program).In(path)
//	}
func (p Python) Heal(entry opencode.Entry, program string, extra ...string) Notes {
	command, notes := p.Successor(entry.Item, program, extra...)
	if p.DropsCwd() {
		entry.Value.Delete("cwd")
	}
	entry.Value.Delete("args")
	SetCommand(entry, command.Words())
	if entry.Shelf == opencode.Ignored {
		notes = append(notes, Translate(entry)...)
	}
	return notes
}

// Successor is the command of Heal, for a host whose file is edited in another way. at places the notes.
func (p Python) Successor(at *jsonc.Item, program string, extra ...string) (command launch.Command, notes Notes) {
	kept, dropped := p.Options()
	if len(dropped) > 0 {
		notes = Notes{{finding.OptionDropped, at, "`pantheon serve " + p.Server + "` does not take " + phrase.List(dropped) + ", so that is left out"}}
	}
	return launch.New(program, p.Server, append(kept, extra...)...), notes
}

// Note is a finding about a setting, in a file that only the caller knows.
type Note struct {
	Kind    finding.Kind
	Setting *jsonc.Item
	Message string
}

// Notes are those of one entry.
type Notes []Note

// In gives the notes as findings in that file.
func (notes Notes) In(file string) (findings []finding.Finding) {
	for _, note := range notes {
		findings = append(findings, note.Kind.At(file, note.Setting.Line(), note.Setting.Key()+": "+note.Message))
	}
	return findings
}

// Address is where an entry in any host's words has its URL.
func Address(fields *jsonc.Node) *jsonc.Item {
	return cmp.Or(fields.Member("url"), fields.Member("httpUrl"), fields.Member("serverUrl"))
}

// Translate puts an entry in other MCP hosts' words, with a command or an Address, into OpenCode's. Do it once.
func Translate(entry opencode.Entry) (notes Notes) {
	fields := entry.Value
	if fields.Get("command") != nil {
		SetCommand(entry, entry.Command())
		fields.Delete("args")
	} else {
		Address(fields).Rename("url")
		if fields.Get("type").Text() == "sse" {
			notes = append(notes, Note{finding.SSETransport, entry.Item, "OpenCode 2 does not speak the older SSE transport"})
		}
		fields.Delete("type")
		fields.Insert(0, jsonc.Member("type", jsonc.NewString("remote")))
	}
	if env := fields.Member("env"); env != nil && fields.Member("environment") == nil {
		env.Rename("environment")
	}
	// Some hosts count seconds. No server answers within that many milliseconds.
	if timeout := fields.Get("timeout").Float(); timeout > 0 && timeout < 1000 {
		notes = append(notes, Note{finding.TimeoutUnit, fields.Member("timeout"), "taken as seconds; OpenCode counts milliseconds"})
		fields.Set("timeout", jsonc.FromJSON(strconv.Itoa(int(timeout*1000))))
	}
	return append(notes, respellVariables(entry, fields)...)
}

// variables matches ${NAME} and ${env:NAME}, with or without a default, and anything else in ${…}.
var variables = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:(?:env:)?([A-Z_][A-Z0-9_]*)(:-[^}]*)?|[^}]*)\}`)
})

// respellVariables spells variables as OpenCode does, without ever reading one.
func respellVariables(entry opencode.Entry, parent *jsonc.Node) (notes Notes) {
	for _, it := range parent.Items() {
		notes = append(notes, respellVariables(entry, it.Value)...)
		text := variables().ReplaceAllStringFunc(it.Value.Text(), func(variable string) string {
			parts := variables().FindStringSubmatch(variable)
			name, fallback := parts[1], parts[2]
			if name == "" || len(fallback) > len(":-") {
				at := jsonc.Member(entry.Key(), nil).At(cmp.Or(it.Line(), entry.Line()))
				notes = append(notes, Note{finding.VariableUnsupported, at, "OpenCode fills in only {env:NAME}, and has no default values"})
			}
			if name == "" {
				return variable
			}
			return "{env:" + name + "}"
		})
		if text != it.Value.Text() {
			parent.Replace(it, jsonc.NewString(text))
		}
	}
	return notes
}

// SetCommand makes an entry a local one that runs command.
func SetCommand(entry opencode.Entry, command []string) {
	fields := entry.Value
	if fields.Member("type") == nil {
		fields.Insert(0, jsonc.Member("type", jsonc.NewString("local")))
	} else if fields.Get("type").Text() != "local" {
		fields.Set("type", jsonc.NewString("local"))
	}
	if now, _ := fields.Get("command").Strings(); slices.Equal(now, command) {
		return
	}
	if member := fields.Member("command"); member != nil {
		fields.Annotate(member, member.Value.Comments()...)
	}
	fields.Set("command", jsonc.NewStrings(command...))
}
