package imports

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Claude Code keeps its history beside its servers, so a JSON file may be large.
const maxJSON, maxTOML = jsonc.MaxSize, 1 << 20

// filesOf are where the other hosts look for a scope's servers.
func filesOf(scope install.Scope) (files []string) {
	for _, host := range hosts.All() {
		if file, err := host.File(scope); err == nil && host.Name != hosts.OpenCode {
			files = append(files, file)
		}
	}
	if claude, err := hosts.Find("claude-code"); err == nil && !scope.Global {
		// It has a section for each project, and that is where `claude mcp add` writes.
		if file, err := claude.File(install.Scope{Env: scope.Env, Global: true}); err == nil {
			files = slices.Insert(files, 0, file)
		}
	}
	return files
}

// CheckNotForeign refuses a file that has the name of another host's config, or is a link to one.
func CheckNotForeign(env paths.Env, file string) error {
	known := slices.Concat(filesOf(install.Scope{Env: env, Root: env.Dir}), filesOf(install.Scope{Env: env, Global: true}),
		[]string{".claude/settings.json", ".claude/settings.local.json", "claude_desktop_config.json"})
	target, _ := filepath.EvalSymlinks(file)
	for _, other := range known {
		name := filepath.Base(other)
		if strings.HasPrefix(name, "settings") { // too common to say whose it is
			name = filepath.Base(filepath.Dir(other)) + "/" + name
		}
		if slices.ContainsFunc([]string{file, target}, func(path string) bool { return strings.HasSuffix(strings.ToLower(filepath.ToSlash(path)), "/"+name) }) {
			return finding.ForeignConfig.At(file, 0, "is another host's config, and OpenCode does not read it").
				WithFix("To bring its servers into OpenCode, run `pantheon mcp import " + env.Short(file) + "`.")
		}
	}
	return nil
}

// entry is one server of another host.
type entry struct {
	file string
	*jsonc.Item
}

// entriesIn lists a file's servers. With onlyOwn, it leaves out those of a project's user that are for all projects.
func entriesIn(file string, scope install.Scope, onlyOwn bool) (entries []entry, err error) {
	root, err := parse(file)
	if err != nil {
		return nil, err
	}
	var shelves []*jsonc.Node
	for _, project := range root.Get("projects").Members() {
		if !scope.Global && filepath.IsAbs(project.Key()) && paths.Same(project.Key(), scope.Root) {
			shelves = append(shelves, project.Value.Get("mcpServers"))
		}
	}
	if !onlyOwn {
		shelves = append(shelves, root.Get("mcpServers"), root.Get("mcp_servers"), root.Get("servers"))
	}
	excluded, _ := root.Get("mcp", "excluded").Strings()
	allowed, limited := root.Get("mcp", "allowed").Strings()
	for _, shelf := range shelves {
		if shelf != nil && shelf.Kind() != jsonc.Object && shelf.Kind() != jsonc.Null {
			return nil, finding.ConfigInvalid.At(file, shelf.Line(), "the servers must be an object of names and entries").WithFix(correctIt)
		}
		for _, item := range shelf.Members() {
			off := slices.Contains(excluded, item.Key()) || limited && !slices.Contains(allowed, item.Key())
			if off && item.Value.Kind() == jsonc.Object {
				item.Value.Set("disabled", jsonc.NewBool(true))
			}
			entries = append(entries, entry{file, item})
		}
	}
	return entries, nil
}

const correctIt = "Correct it, and run the command again."

func parse(file string) (*jsonc.Node, error) {
	isTOML, limit := strings.EqualFold(filepath.Ext(file), ".toml"), int64(maxJSON)
	if isTOML {
		limit = maxTOML
	}
	data, err := textfile.Read(file, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, finding.NoSuchFile.At(file, 0, "there is no such file")
	} else if err != nil {
		return nil, err
	}
	if isTOML {
		return parseTOML(file, data)
	}
	doc, err := opencode.ParseConfig(file, data)
	if err != nil {
		return nil, err
	}
	return doc.Root, nil
}

func parseTOML(file string, data []byte) (*jsonc.Node, error) {
	var config struct {
		Servers any `toml:"mcp_servers" json:"mcp_servers"`
	}
	err := toml.Unmarshal(data, &config)
	if err == nil {
		data, err = json.Marshal(config)
	}
	if err == nil {
		return jsonc.FromJSON(string(data)), nil
	}
	line := 0
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
	}
	return nil, finding.ConfigInvalid.At(file, line, "is not valid TOML: "+strings.TrimPrefix(err.Error(), "toml: ")).WithFix(correctIt)
}

// line is 0 in TOML, whose places are not kept.
func (e entry) line() int {
	if strings.EqualFold(filepath.Ext(e.file), ".toml") {
		return 0
	}
	return e.Line()
}
