package scripts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// The limits on a run, in seconds.
const (
	DefaultTimeout = 30
	LongestTimeout = 300
)

const maxFrontmatterBytes = 16 << 10

// Frontmatter is the YAML between two "# ---" lines at the top of a script.
type Frontmatter struct {
	Metadata    json.RawMessage // the whole map; {} when there is none
	Description string
	Timeout     int
	AllowedArgs []string // nil means any
	InProject   bool
	Sandbox     *Sandbox // nil for an open script, which can do all that its user can

	// Warning says what was ignored, where that lifts no limit.
	Warning string
	// Doubt is a limit that its author may have meant and that cannot be read. Such a script never runs.
	Doubt *frontmatter.Error
}

// Read never fails: what is wrong is in Warning or Doubt.
func Read(source []byte) Frontmatter {
	front := Frontmatter{Metadata: json.RawMessage("{}"), Timeout: DefaultTimeout}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.Decode(source))), "\n")
	b := findBlock(lines)
	fields, err := b.read(lines)
	if err == nil {
		front.take(fields)
	} else {
		front.Warning = fmt.Sprintf("its frontmatter is ignored (%v)", err)
	}
	if front.Doubt == nil {
		front.Doubt = strayLimit(lines, b, fields, err)
	}
	return front
}

// block is the lines between the fences, as indexes. It is empty when there are not two.
type block struct{ from, to int }

func isFence(line string) bool {
	comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
	return isComment && strings.TrimSpace(comment) == "---"
}

func findBlock(lines []string) block {
	from, size := 0, 0
	for i, line := range lines {
		switch line = strings.TrimSpace(line); {
		case line != "" && line[0] != '#', size > maxFrontmatterBytes:
			return block{}
		case isFence(line) && from > 0:
			return block{from, i}
		case isFence(line):
			from = i + 1
		case from > 0:
			size += len(line)
		}
	}
	return block{}
}

// read first lets indentation count only below sandbox, since it has never counted
// elsewhere and scripts rely on that. Then it tries the block as it is indented.
func (b block) read(lines []string) (*jsonc.Node, error) {
	var flat, indented []string
	const outside = math.MaxInt
	sandboxAt := outside
	for _, line := range lines[b.from:b.to] {
		line = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(line), "#"), "\t", "    ")
		text := strings.TrimSpace(line)
		indent := len(line) - len(text)
		if indented = append(indented, line); indent > sandboxAt || text == "" || text[0] == '#' {
			flat = append(flat, line)
			continue
		}
		key, _, _ := strings.Cut(text, ":")
		if flat, sandboxAt = append(flat, text), outside; spelling(key) == sandboxKey {
			sandboxAt = indent
		}
	}
	if fields, err := frontmatter.ReadFields(flat, b.from+1); err == nil {
		return fields, nil
	}
	return frontmatter.ReadFields(withoutMargin(indented), b.from+1)
}

func withoutMargin(lines []string) []string {
	margin := math.MaxInt
	for _, line := range lines {
		if text := strings.TrimLeft(line, " "); text != "" {
			margin = min(margin, len(line)-len(text))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(margin, len(line)):]
	}
	return lines
}

func (f *Frontmatter) take(fields *jsonc.Node) {
	// Through a map, for keys in order and the last of a repeated one.
	var values map[string]json.RawMessage
	if text := fields.JSON(); len(text) <= 4*maxFrontmatterBytes && json.Unmarshal([]byte(text), &values) == nil {
		f.Metadata, _ = json.Marshal(values) // it was JSON
	}
	f.Description = gjson.GetBytes(f.Metadata, "description").String()
	f.InProject = strings.EqualFold(fields.Get("cwd").Text(), "project")
	if timeout := fields.Get("timeout"); timeout.Float() >= 1 && !strings.Contains(timeout.JSON(), ".") {
		f.Timeout = int(min(timeout.Float(), LongestTimeout))
	} else if timeout != nil {
		f.Warning = "its timeout is not a whole number of seconds, so the default holds"
	}
	seen := map[string]bool{}
	for _, it := range fields.Items() {
		key := spelling(it.Key())
		var doubt *frontmatter.Error
		switch {
		case seen[key] && (key == argsKey || key == sandboxKey):
			doubt = doubtAt(it, "%s is given twice; keep one", it.Key())
		case key == argsKey:
			f.AllowedArgs, doubt = readArgs(it)
		case key == sandboxKey:
			f.Sandbox, doubt = readSandbox(it)
		case slices.Contains(sandboxKeys(), key):
			f.Warning = fmt.Sprintf("%s is ignored; it counts only when indented below sandbox", it.Key())
		}
		seen[key], f.Doubt = true, cmp.Or(f.Doubt, doubt)
	}
}

func readArgs(it *jsonc.Item) ([]string, *frontmatter.Error) {
	wrong := doubtAt(it, "allowed_args must be a list of words, such as [--fix], or [] for none")
	if it.Value.Kind() != jsonc.Array {
		return nil, wrong
	}
	args := []string{}
	for _, item := range it.Value.Items() {
		switch item.Value.Kind() {
		case jsonc.String:
			args = append(args, item.Value.Text())
		case jsonc.Number, jsonc.Bool:
			args = append(args, item.Value.JSON())
		default:
			return nil, wrong
		}
	}
	return args, nil
}

func doubtAt(it *jsonc.Item, format string, args ...any) *frontmatter.Error {
	return &frontmatter.Error{Line: it.Line(), Reason: fmt.Sprintf(format, args...)}
}
