package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// maxTOML is far above any real config, and keeps reading it again after each edit quick.
const maxTOML = 1 << 20

// tomlFile splices text. It knows entries by their keys and not by marks in comments, which Codex drops.
type tomlFile struct {
	path, shelf string
	mark, text  string // the byte-order mark, and what follows it
	parts       []part
	values      map[string]any
	record      *install.HostRecord
}

func openTOML(shelf string, record *install.HostRecord, path string, data []byte) (*tomlFile, error) {
	f := &tomlFile{path: path, shelf: shelf, record: record}
	record.Created = record.Created || data == nil
	if bytes.HasPrefix(data, []byte(textfile.BOM)) {
		f.mark = textfile.BOM
	}
	switch {
	case textfile.IsUTF16(data):
		return nil, f.problem(0, "is UTF-16, which Codex does not read", "Save it as UTF-8.")
	case len(data) > maxTOML:
		return nil, f.problem(0, "is larger than the limit of 1 MiB", "Check that it is the right file.")
	}
	err := f.reparse(string(data[len(f.mark):]))
	if err == nil {
		return f, nil
	}
	line, syntax := 0, (*toml.DecodeError)(nil)
	if errors.As(err, &syntax) {
		line, _ = syntax.Position()
	}
	return nil, f.problem(line, "is not valid TOML: "+strings.TrimPrefix(err.Error(), "toml: "), "Correct it, and run the command again.")
}

func (f *tomlFile) problem(line int, message, fix string) error {
	return finding.ConfigInvalid.At(f.path, line, message).WithFix(fix)
}

func (f *tomlFile) reparse(text string) error {
	values, decoded := map[string]any{}, text
	parts, valid := partsOf(text)
	// The decoder's time grows with the square of the keys, so it gets the others only to name an error.
	if valid && !mayClash(parts) {
		decoded = textBelow(text, parts, f.shelf)
	}
	if err := toml.Unmarshal([]byte(decoded), &values); err != nil {
		return err
	}
	f.text, f.values, f.parts = text, values, parts
	return nil
}

// splice replaces a range, unless the result is no longer TOML.
func (f *tomlFile) splice(from, to int, text string) error {
	if err := f.reparse(f.text[:from] + text + f.text[to:]); err != nil {
		return f.problem(f.lineAt(from), fmt.Sprintf("cannot be edited in place (%v)", err), "Give each server a table of its own: ["+f.shelf+".NAME].")
	}
	return nil
}

func (f *tomlFile) lineAt(offset int) int { return 1 + strings.Count(f.text[:offset], "\n") }

func (f *tomlFile) newline() string {
	if first, _, _ := strings.Cut(f.text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// first is the first part at or below the keys.
func (f *tomlFile) first(keys ...string) (part, bool) {
	for _, p := range f.parts {
		if p.below(keys) {
			return p, true
		}
	}
	return part{}, false
}

func (f *tomlFile) find(name string) (storedEntry, bool) {
	shelf, _ := f.values[f.shelf].(map[string]any)
	fields, _ := shelf[name].(map[string]any)
	start, ok := f.first(f.shelf, name)
	entry := storedEntry{line: f.lineAt(start.start)}
	entry.cwd, _ = fields["cwd"].(string)
	if program, isLocal := fields["command"].(string); isLocal {
		entry.command = []string{program}
		args, _ := fields["args"].([]any)
		for _, arg := range args {
			entry.command = append(entry.command, fmt.Sprint(arg))
		}
	}
	return entry, ok
}

func (f *tomlFile) add(name string, entry *jsonc.Node) error {
	holder, exists := f.first(f.shelf)
	if _, isTable := f.values[f.shelf].(map[string]any); exists && !isTable {
		return f.problem(f.lineAt(holder.start), f.shelf+" must be a table", "Correct or remove it, and run the command again.")
	}
	// An inline table is closed to later headers.
	if exists && len(holder.keys) == 1 && !holder.header {
		member := tomlKey(name) + " = " + tomlValue(entry)
		if len(f.values[f.shelf].(map[string]any)) > 0 {
			member += ", "
		}
		return f.splice(holder.value+1, holder.value+1, member)
	}
	lines := []string{"[" + f.shelf + "." + tomlKey(name) + "]"}
	for _, member := range entry.Members() {
		lines = append(lines, tomlKey(member.Key())+" = "+tomlValue(member.Value))
	}
	if f.text == "" {
		return f.splice(0, 0, strings.Join(lines, "\n")+"\n")
	}
	// Before the last line end, so that a file without one stays so.
	end := len(f.text) - lineEndBefore(f.text, len(f.text))
	return f.splice(end, end, strings.Join(slices.Concat([]string{"", ""}, lines), f.newline()))
}

func (f *tomlFile) setCommand(name string, command []string, dropCwd bool) error {
	now, _ := f.find(name)
	if program, _ := f.first(f.shelf, name, "command"); now.command[0] != command[0] {
		if err := f.splice(program.value, program.end, tomlString(command[0])); err != nil {
			return err
		}
	}
	if !slices.Equal(now.command[1:], command[1:]) {
		if err := f.setArgs(name, tomlValue(jsonc.NewStrings(command[1:]...))); err != nil {
			return err
		}
	}
	if dropCwd {
		return f.delete(f.shelf, name, "cwd")
	}
	return nil
}

func (f *tomlFile) setArgs(name, value string) error {
	if args, ok := f.first(f.shelf, name, "args"); ok {
		if args.header || len(args.keys) > 3 {
			return f.problem(f.lineAt(args.start), "args must be a list", "Correct it, and run the command again.")
		}
		return f.splice(args.value, args.end, value)
	}
	// Before its sibling, and with the same dotted keys.
	program, _ := f.first(f.shelf, name, "command")
	separator := ", "
	if !program.inline {
		separator = f.newline() + f.text[strings.LastIndex(f.text[:program.start], "\n")+1:program.start]
	}
	return f.splice(program.start, program.start, f.text[program.start:program.lastKey]+"args = "+value+separator)
}

func (f *tomlFile) remove(name string) error { return f.delete(f.shelf, name) }

// delete takes out all that is at or below the keys, last first, so that no value is left without its header.
func (f *tomlFile) delete(keys ...string) error {
	var doomed []part
	for _, p := range f.parts {
		if p.below(keys) && (len(doomed) == 0 || p.start >= doomed[len(doomed)-1].end) {
			doomed = append(doomed, p)
		}
	}
	text := f.text
	for _, p := range slices.Backward(doomed) {
		from, to := p.extent(text)
		text = text[:from] + text[to:]
	}
	return f.splice(0, len(f.text), text)
}

func (f *tomlFile) bytes() []byte {
	if f.text == "" && f.record.Created {
		return nil
	}
	return append([]byte{}, f.mark+f.text...)
}
