package plugins

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/foreign"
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

// server returns a finding for a malformed entry, and a plain error for one that cannot be expressed.
func (p *plugin) server(d declared) (Server, error) {
	read, err := foreign.Read(d.Item)
	server := Server{Name: p.name + "." + foreign.PlainWord(d.Key()), Definition: read.Definition, Bridged: read.Bridged}
	if wrong, ok := errors.AsType[foreign.Malformed](err); ok {
		return server, malformed(d.file, wrong.Line, "%s", wrong.Message)
	} else if err != nil {
		return server, err
	}
	p.anchor(&server.Definition)
	if err := p.substitute(&server, d); err != nil {
		return server, err
	}
	if server.URL = read.Address(server.URL); server.URL != "" {
		if err := foreign.CheckURL(server.URL); err != nil {
			return server, err
		}
	}
	for _, member := range read.Dropped {
		p.w.Report(finding.Untranslated.Atf(d.file, member.Line(), "%s is installed without its %q", server.Name, member.Key()))
	}
	return server, nil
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
