package plugins

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// install brings the workspace from the version that its lock has, if any, to this one.
func (p *plugin) install(access []install.Access, invoked string) error {
	w, old := p.w, p.w.Lock.Plugins[p.name]
	w.Did("plugin", "%s", p.describe(old))
	servers, err := p.servers()
	if err != nil {
		return err
	}
	p.record.Servers, p.record.Access = map[string][]string{}, mergedAccess(old.Access, access)
	for _, server := range servers {
		p.record.Servers[server.Name] = nil
	}
	prompts, err := p.prompts()
	if err != nil {
		return err
	}
	if err := p.reportUntranslated(); err != nil {
		return err
	}
	if len(servers)+len(prompts) == 0 {
		return p.nothingToInstall()
	}
	if len(servers) == 0 && len(access) > 0 {
		return finding.NoServers.Newf("%s has no server to give to an agent", p.name)
	}
	if err := p.writePrompts(prompts, old); err != nil {
		return err
	}
	if err := removeStale(w, old, p.record); err != nil {
		return err
	}
	for _, server := range servers {
		if err := p.writeServer(server, old, access, invoked); err != nil {
			return err
		}
	}
	if w.Lock.Plugins == nil {
		w.Lock.Plugins = map[string]install.PluginRecord{}
	}
	w.Lock.Plugins[p.name] = p.record
	words := owned.SettingsIn(w.Lock).PluginWords
	if delete(words, p.name); p.wordDigest != "" {
		words[p.name] = p.wordDigest
	}
	p.limitAgents(prompts)
	p.advise(old)
	return nil
}

func (p *plugin) describe(old install.PluginRecord) string {
	version := func(r install.PluginRecord) string {
		if len(r.Commit) > 7 {
			return r.Version + " (" + r.Commit[:7] + ")"
		}
		return r.Version
	}
	text := version(p.record)
	if old.Digest != "" && version(old) != text {
		text = version(old) + " -> " + text
	}
	return strings.Join(strings.Fields(p.name+" "+text+" from "+cmp.Or(p.record.Marketplace, p.w.Scope.Env.Short(p.label))), " ")
}

func mergedAccess(old, more []install.Access) []install.Access {
	for _, one := range more {
		if !slices.ContainsFunc(old, func(a install.Access) bool { return a.Agent == one.Agent && slices.Equal(a.Tools, one.Tools) }) {
			old = append(slices.Clone(old), one)
		}
	}
	return old
}

func (p *plugin) nothingToInstall() error {
	refusal := finding.NothingToInstall.At(p.label, 0, "has no server, skill, command or agent that OpenCode can use")
	for _, f := range p.w.Findings {
		if f.Severity == finding.Warning {
			refusal.Message += "; " + f.Message
		}
	}
	return refusal
}

func (p *plugin) writePrompts(prompts []prompt, old install.PluginRecord) error {
	var files []install.File
	names, from := map[string][]string{}, map[string]string{}
	for _, t := range prompts {
		if other, taken := from[t.files[0].Path]; taken {
			return finding.NameTaken.Atf(t.from, 0, "would be the %s %s, as would %s", t.kind, t.name, other)
		}
		if err := p.checkFree(t, old); err != nil {
			return err
		}
		from[t.files[0].Path], names[t.kind], files = t.from, append(names[t.kind], t.name), append(files, t.files...)
	}
	for _, kind := range slices.Sorted(maps.Keys(names)) {
		p.w.Did(kind, "%s", strings.Join(names[kind], ", "))
	}
	p.record.Agents = names["agent"]
	p.limitAgents(prompts)
	return p.w.SyncFiles(owner(p.name), files)
}

func (p *plugin) checkFree(t prompt, old install.PluginRecord) error {
	const fix = "Rename or remove that one first."
	file := t.files[0].Path
	data, err := p.w.Read(file)
	if err != nil {
		return err
	}
	rel, _ := filepath.Rel(p.w.Scope.Root, file) // it is below the root
	switch {
	case data != nil && p.w.Lock.Files[filepath.ToSlash(rel)].Owner != owner(p.name):
		return finding.NameTaken.Atf(file, 0, "there is a %s called %s already", t.kind, t.name).WithFix(fix)
	case t.kind == "agent" && !slices.Contains(old.Agents, t.name) && p.w.HasAgent(t.name):
		return finding.NameTaken.Newf("there is an agent called %s already", t.name).WithFix(fix)
	}
	return nil
}

// limitAgents leaves a closed server to the grants: an agent's own ask would cap one.
func (p *plugin) limitAgents(prompts []prompt) {
	for _, t := range prompts {
		if t.kind != "agent" {
			continue
		}
		p.w.SetPluginAgent(t.name, slices.DeleteFunc(slices.Clone(t.limits), func(rule permissions.Rule) bool {
			for name, server := range p.w.Lock.Servers {
				if rule.Effect == permissions.Ask && server.Default == permissions.Deny && permissions.Ask.For(permissions.Server(name).Wildcard()).Covers(rule) {
					return true
				}
			}
			return false
		}))
	}
}

// removeStale takes out the servers and agents that the old version had and the new one lacks.
func removeStale(w *install.Workspace, old, now install.PluginRecord) error {
	for _, name := range slices.Sorted(maps.Keys(old.Servers)) {
		_, kept := now.Servers[name]
		if _, recorded := w.Lock.Servers[name]; recorded && !kept {
			if err := w.RemoveServer(name); err != nil {
				return err
			}
		}
	}
	for _, name := range old.Agents {
		if !slices.Contains(now.Agents, name) {
			w.RemovePluginAgent(name)
		}
	}
	return nil
}

func (p *plugin) writeServer(server Server, old install.PluginRecord, access []install.Access, invoked string) error {
	w := p.w
	definition, err := server.forHosts(w, invoked)
	if err != nil {
		return err
	}
	w.Did("server", "%s: %s", server.Name, server.address())
	reportUnset(w, server.Definition)
	p.record.Servers[server.Name] = append([]string{}, slices.Concat(slices.Sorted(maps.Keys(definition.Environment)), slices.Sorted(maps.Keys(definition.Headers)))...)
	formerKeys, known := old.Servers[server.Name]
	if _, recorded := w.Lock.Servers[server.Name]; !known || !recorded {
		return w.AddServer(server.Name, definition, p.record.Access)
	}
	entries := slices.DeleteFunc(w.Entries(server.Name), func(e install.Entry) bool { return !e.Recorded() || e.OnlySwitch() })
	for _, entry := range entries {
		updateEntry(entry.Value, definition.Entry(entry.Shelf), formerKeys)
	}
	if len(entries) == 0 {
		if err := w.AddEntry(server.Name, definition.Entry); err != nil {
			return err
		}
	}
	return w.Grant(server.Name, access)
}

// updateEntry keeps the user's switch, timeout and login, and the variables and headers that they added.
func updateEntry(entry, fresh *jsonc.Node, formerKeys []string) {
	set := func(object *jsonc.Node, key string, value *jsonc.Node) {
		if value == nil {
			object.Delete(key)
		} else if object.Get(key).JSON() != value.JSON() {
			object.Set(key, value.Clone())
		}
	}
	for _, key := range []string{"type", "command", "url", "cwd"} {
		set(entry, key, fresh.Get(key))
	}
	set(entry, "oauth", cmp.Or(fresh.Get("oauth"), entry.Get("oauth")))
	for _, key := range []string{"environment", "headers"} {
		texts := entry.Get(key)
		if texts.Kind() != jsonc.Object {
			set(entry, key, fresh.Get(key))
			continue
		}
		for _, name := range formerKeys {
			set(texts, name, fresh.Get(key, name))
		}
		for _, member := range fresh.Get(key).Members() {
			set(texts, member.Key(), member.Value)
		}
	}
}

func (p *plugin) advise(old install.PluginRecord) {
	var fresh []string
	for _, name := range slices.Sorted(maps.Keys(p.record.Servers)) {
		if _, known := old.Servers[name]; !known {
			fresh = append(fresh, name)
		}
	}
	reportAsk(p.w, fresh...)
	if len(p.doubtful) > 0 {
		p.w.Report(finding.ArgumentsDiffer.Newf("run as a command, OpenCode takes $1 for the first argument, where Claude Code takes it for the second, "+
			"and deletes a number that has no argument; that may change %s", strings.Join(p.doubtful, ", ")))
	}
	for _, key := range slices.Sorted(maps.Keys(p.dropped)) {
		meaning := ""
		if key == "allowed-tools" {
			meaning = "; it approves nothing here, and the agent in use keeps its own rules"
		}
		p.w.Report(finding.Untranslated.Newf("%q is left out of %s%s", key, strings.Join(p.dropped[key], ", "), meaning).WithSeverity(finding.Note))
	}
	namesCache := slices.ContainsFunc(opencode.Entries(p.w.Main().Root()), func(e opencode.Entry) bool {
		return strings.Contains(e.Value.JSON(), strings.Trim(jsonc.NewString(p.home).JSON(), `"`))
	})
	if namesCache && old.Digest == "" && !p.w.Scope.Global {
		p.w.Report(finding.AbsoluteCommand.At(p.w.Main().Path, 0, "names the plugin's folder on this machine").
			WithFix("On another one, run `pantheon plugin install`; or install it with --global instead."))
	}
}
