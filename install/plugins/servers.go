package plugins

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// declared is one server in Claude Code's words.
type declared struct {
	file string
	*jsonc.Item
}

// declaredServers merges .mcp.json with what the declarations add, inline or by path.
func (p *plugin) declaredServers() (map[string]declared, error) {
	all := map[string]declared{}
	take := func(file string, object *jsonc.Node) error {
		if object = cmp.Or(object.Get("mcpServers"), object); object.Kind() != jsonc.Object {
			return malformed(file, object.Line(), `"mcpServers" must map names to servers, or be a path`)
		}
		for _, member := range object.Members() {
			if !strings.HasPrefix(member.Key(), "$") {
				all[member.Key()] = declared{file, member}
			}
		}
		return nil
	}
	takeFile := func(name string) error {
		object, err := p.readObject(name)
		if err != nil {
			return err
		}
		return take(p.place(name), object)
	}
	if p.has(".mcp.json") {
		if err := takeFile(".mcp.json"); err != nil {
			return nil, err
		}
	}
	for _, d := range p.declarations {
		for _, value := range oneOrMany(d.fields.Get("mcpServers")) {
			name, err := d.pathIn(value)
			switch {
			case value.Kind() != jsonc.String:
				err = take(d.file, value)
			case slices.Contains([]string{".mcpb", ".dxt"}, path.Ext(value.Text())):
				p.w.Report(finding.Untranslated.Atf(d.file, value.Line(), "the bundle %s is not installed", value.Text()))
				continue
			case err == nil:
				err = takeFile(name)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// servers are the plugin's, by name. One that OpenCode cannot run is reported and left out.
func (p *plugin) servers() ([]Server, error) {
	all, err := p.declaredServers()
	if len(all) > maxServers {
		return nil, finding.TooLarge.Atf(p.label, 0, "has %d servers; the limit is %d", len(all), maxServers)
	}
	var servers []Server
	for _, key := range slices.Sorted(maps.Keys(all)) {
		d := all[key]
		server, err := p.server(d)
		if broken := (finding.Finding{}); errors.As(err, &broken) {
			return nil, broken
		}
		if err != nil {
			p.w.Report(finding.ServerSkipped.Atf(d.file, d.Line(), "%s is left out: %v", server.Name, err))
			continue
		}
		if slices.ContainsFunc(servers, func(other Server) bool { return other.Name == server.Name }) {
			return nil, finding.NameTaken.Atf(d.file, d.Line(), "two servers would be called %s", server.Name)
		}
		servers = append(servers, server)
	}
	return servers, err
}

// plainWord puts a hyphen for each run of what a name cannot hold.
func plainWord(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return !strings.ContainsRune("._-", r) && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}), "-")
}

// server returns a finding for a malformed entry, and a plain error for one that cannot be expressed.
func (p *plugin) server(d declared) (Server, error) {
	server, fields := Server{Name: p.name + "." + plainWord(d.Key())}, d.Value
	if err := d.checkShape(); err != nil {
		return server, err
	}
	kind := strings.ToLower(fields.Get("type").Text())
	if kind == "" && fields.Get("command") == nil {
		kind = "http"
	}
	known := []string{"type", "description", "title", "url", "headers", "oauth"}
	switch kind {
	case "", "stdio":
		known = []string{"type", "description", "title", "command", "args", "env", "cwd"}
		if server.Command = (opencode.Entry{Item: d.Item}).Command(); fields.Get("command").Text() == "" {
			return server, malformed(d.file, d.Line(), `the server %q needs a "command"`, d.Key())
		}
		server.Cwd, server.Environment = fields.Get("cwd").Text(), textsOf(fields.Get("env"))
		p.anchor(&server.Definition)
	case "http", "streamable-http", "streamablehttp", "sse", "ws", "websocket":
		server.URL, server.Headers = fields.Get("url").Text(), textsOf(fields.Get("headers"))
		server.OAuth = opencode.OAuth{
			ClientID: fields.Get("oauth", "clientId").Text(), Scope: fields.Get("oauth", "scopes").Text(), CallbackPort: int(fields.Get("oauth", "callbackPort").Float()),
		}
		if server.Bridged = kind == "sse" || kind[0] == 'w'; server.URL == "" {
			return server, errors.New("it has no URL")
		}
	default:
		return server, errors.New("OpenCode has no servers of the type " + kind)
	}
	if fields.Get("disabled").Is(true) {
		return server, errors.New("the plugin has switched it off")
	}
	if err := p.substitute(&server, d); err != nil {
		return server, err
	}
	if server.URL != "" {
		if err := checkURL(server.URL); err != nil {
			return server, err
		}
	}
	if kind == "ws" || kind == "websocket" {
		if rest, overHTTP := strings.CutPrefix(server.URL, "http"); overHTTP {
			server.URL = "ws" + rest
		}
	}
	for _, member := range fields.Members() {
		if !slices.Contains(known, member.Key()) && member.Key() != "disabled" || member.Key() == "oauth" && server.Bridged {
			p.w.Report(finding.Untranslated.Atf(d.file, member.Line(), "%s is installed without its %q", server.Name, member.Key()))
		}
	}
	return server, nil
}

func (d declared) checkShape() error {
	if d.Value.Kind() != jsonc.Object || d.Value.Get("command") == nil && d.Value.Get("url") == nil && d.Value.Get("type") == nil {
		return malformed(d.file, d.Line(), `the server %q must be an object with a "command" or a "url"`, d.Key())
	}
	for _, member := range d.Value.Members() {
		_, isList := member.Value.Strings()
		shape := ""
		switch key, kind := member.Key(), member.Value.Kind(); {
		case kind == jsonc.Null:
		case slices.Contains([]string{"type", "command", "url", "cwd"}, key) && kind != jsonc.String:
			shape = "a string"
		case key == "args" && !isList:
			shape = "a list of strings"
		case (key == "env" || key == "headers") && kind != jsonc.Object:
			shape = "an object"
		}
		if shape != "" {
			return malformed(d.file, member.Line(), "%q of the server %q must be %s", member.Key(), d.Key(), shape)
		}
	}
	return nil
}

// anchor makes ./ mean the plugin where it names a file of the plugin's, since OpenCode starts a server in the project.
func (p *plugin) anchor(d *opencode.Definition) {
	for i, word := range d.Command {
		if strings.HasPrefix(word, "./") && p.isFile(path.Clean(word)) {
			d.Command[i] = "${CLAUDE_PLUGIN_ROOT}" + word[1:]
		}
	}
	if strings.HasPrefix(d.Cwd, ".") && path.Clean(d.Cwd) != "." {
		d.Cwd = "${CLAUDE_PLUGIN_ROOT}/" + path.Clean(d.Cwd)
	}
}
