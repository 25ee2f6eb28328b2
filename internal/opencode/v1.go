package opencode

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

var v1 = generation{
	host:     permissions.V1,
	defaults: "allow *, ask doom_loop, ask external_directory, deny question, deny plan_enter, deny plan_exit, allow read, " + envFiles,
	builtin: []builtinAgent{
		{"build", "primary", "allow question, allow plan_enter"},
		{"plan", "primary", "allow question, allow plan_exit, deny task general, deny edit, allow edit .opencode/plans/*.md"},
		{"general", "subagent", "deny todowrite"},
		{"explore", "subagent", "deny *, allow grep, allow glob, allow list, allow bash, allow webfetch, allow websearch, allow read, ask external_directory"},
		{"compaction", "", "deny *"}, {"summary", "", "deny *"}, {"title", "", "deny *"},
	},
	defaultMode: "all", strict: true, keepsBroken: true, readsName: true, expandsAll: true,
	callsPrimaries: true, lacks: action.OnlyV2,
	shell: shellReading{fileCommands: []string{"rm", "cp", "mv", "mkdir", "touch", "chmod", "chown", "cat"}},
	path:  pathV1, losses: lossesV1, folders: foldersV1,
	globalPlaces: globalPlacesV1, places: placesV1, define: defineV1, server: serverV1, refuses: refusesV1, spell: spellV1,
}

func spellV1(c Call) Call {
	if c.Action == action.ReadResource {
		return Call{"read", "mcp:" + c.Resource}
	}
	return Call{permissions.Key(c.Action), c.Resource}
}

// pathV1 starts at the repository's root, and without one at the root of the disk.
func pathV1(site Site, file string) string {
	return relative(cmp.Or(site.Repository, filepath.VolumeName(file)+string(filepath.Separator)), file)
}

// lossesV1 spare an action only for an agent with a rule that names it exactly.
func lossesV1(s *Setup, rules permissions.Rules) (lost permissions.Rules) {
	for _, name := range []string{"todowrite", action.Delegate} {
		if !slices.ContainsFunc(rules, func(r permissions.Rule) bool { return r.Action == name }) {
			lost = append(lost, permissions.Deny.For(name))
		}
	}
	return append(lost, s.primaryTools...)
}

// foldersV1 lets the outer .opencode win.
func foldersV1(dirs []string) []Place {
	dirs = slices.Clone(dirs)
	slices.Reverse(dirs)
	return projectFolders(dirs)
}

func globalPlacesV1(dir string) []Place {
	return append([]Place{{File: filepath.Join(dir, "config.json")}}, folder(dir)...)
}

// placesV1 stop at the repository's root, have the global agent files late, and let the outer .opencode win.
func placesV1(env paths.Env) []Place {
	var configs, agents, custom []Place
	if global, err := env.GlobalConfig(); err == nil {
		all := globalPlacesV1(global)
		configs, agents = slices.Clone(all[:len(all)-1]), all[len(all)-1:]
	}
	if dir := env.Get("OPENCODE_CONFIG_DIR"); dir != "" {
		custom = folder(env.Abs(dir))
	}
	dirs := ancestors(env, env.Get(ProjectSwitches[1]), func(dir string) bool { return paths.Exists(filepath.Join(dir, ".git")) })
	configs = append(configs, projectConfigs(env, dirs)...)
	if home, err := env.Home(); err == nil && !slices.Contains(dirs, home) {
		dirs = slices.Insert(dirs, 0, home)
	}
	return slices.Concat(configs, agents, foldersV1(dirs), custom, overrides(env), []Place{{Variable: permissionVariable}})
}

// draft is an agent's definitions so far, merged key by key.
type draft struct {
	mode, runsAs string
	disabled     *bool
	rules        object
	sources      []permissions.Source
}

type drafts map[string]*draft

func (all drafts) merge(name string, later draft) {
	d := all[name]
	if d == nil {
		d = &draft{}
		all[name] = d
	}
	d.mode, d.disabled = cmp.Or(later.mode, d.mode), cmp.Or(later.disabled, d.disabled)
	d.runsAs = cmp.Or(later.runsAs, d.runsAs)
	d.rules, d.sources = d.rules.merged(later.rules, true), append(d.sources, later.sources...)
}

func (r *reader) draft(fields *jsonc.Node, line int, switchKey string) draft {
	d := draft{mode: fields.Get("mode").Text(), sources: []permissions.Source{{File: r.file, Line: line}}}
	if value := fields.Get(switchKey); value.Kind() == jsonc.Bool {
		d.disabled = new(value.Is(true))
	}
	return d
}

func (r *reader) legacyDraft(fields *jsonc.Node, line int) draft {
	r.checkAgent(permissions.V1, setting.Agent(), fields)
	d := r.draft(fields, line, "disable")
	d.rules, d.runsAs = r.agentObject(fields), fields.Get("name").Text()
	return d
}

// defineV1 merges objects across all layers and only then makes rules of them.
func defineV1(s *Setup) (all []definition) {
	var tools, top object
	agents, primaries := drafts{}, drafts{}
	lastTwin := map[twin]int{}
	for i, layer := range s.Layers {
		if layer.Agent != nil {
			lastTwin[twinOf(layer)] = i
		}
	}
	for i, layer := range s.Layers {
		r := &reader{file: layer.Path}
		s.readSettingsV1(layer)
		if file := layer.Agent; file != nil {
			d := r.legacyDraft(file.seenFields(), 1)
			if d.runsAs = file.declaredName(); lastTwin[twinOf(layer)] != i {
				d = draft{}
			}
			if file.Primary {
				d.mode = "primary"
			}
			agents.merge(file.declaredName(), d)
		}
		config := layer.Config
		tools = tools.merged(r.tools(config.Get("tools")), false)
		top = top.merged(r.object(config.Get("permission")), true)
		for _, member := range config.Get("agent").Members() {
			agents.merge(member.Key(), r.legacyDraft(member.Value, member.Line()))
		}
		for _, member := range config.Get("agents").Members() {
			if config.Get("agent", member.Key()) == nil {
				agents.merge(member.Key(), r.draft(member.Value, member.Line(), "disabled"))
			}
		}
		for _, member := range config.Get("mode").Members() {
			primaries.merge(member.Key(), r.legacyDraft(member.Value, member.Line()))
		}
		s.report(true, r.bad...)
		for _, key := range V2RuleKeys(config) {
			s.report(true, finding.V2KeyOnV1.At(layer.Path, key.Line(), `OpenCode 1 does not start with a "permissions" key`))
		}
	}
	for name, d := range primaries {
		d.mode = "primary"
		agents.merge(name, *d)
	}
	s.TopLevel = tools.editsAsOne().merged(top, true).rules()
	for name, d := range agents {
		all = append(all, definition{name, d.mode, d.runsAs, d.disabled != nil && *d.disabled, d.rules.rules(), d.sources})
	}
	return all
}

// twin is what two agent files have in common when V1 takes only the later of them.
type twin struct {
	folder, name string
	primary      bool
}

func twinOf(layer Layer) twin {
	folder, below := strings.CutSuffix(filepath.ToSlash(layer.Path), "/"+layer.Agent.Name+".md")
	if below {
		folder = path.Dir(folder)
	}
	return twin{folder, layer.Agent.declaredName(), layer.Agent.Primary}
}

func (s *Setup) readSettingsV1(layer Layer) {
	config := layer.Config
	s.readDepth(layer.Path, cmp.Or(config.Get("subagent_depth"), config.Get("experimental", "subagent_depth")))
	for _, it := range config.Get("experimental", "policies").Items() {
		if name := it.Value.Get("action").Text(); name != providerUse {
			s.report(true, finding.V2KeyOnV1.Atf(layer.Path, it.Line(), "OpenCode 1 does not start with a policy for %q under experimental", name).
				WithFix(`Move "policies" to the top level, where OpenCode 2 reads it and OpenCode 1 ignores it.`))
			break
		}
	}
	if tools := config.Get("experimental", "primary_tools"); tools != nil {
		s.primaryTools = nil
		for _, it := range tools.Items() {
			s.primaryTools = append(s.primaryTools, permissions.Rule{
				Action: it.Value.Text(), Resource: permissions.Any, Effect: permissions.Deny, Source: permissions.Source{File: layer.Path, Line: it.Line()},
			})
		}
	}
	for _, it := range cmp.Or(config.Get("references"), config.Get("reference")).Members() {
		folder := it.Value.Get("path").Text()
		if text := it.Value.Text(); strings.IndexAny(text, "./~") == 0 {
			folder = text // any other text names a repository
		}
		if folder == "" {
			continue
		}
		if !filepath.IsAbs(folder) && folder[0] != '~' {
			folder = filepath.Join(filepath.Dir(layer.Path), folder)
		}
		s.references = append(s.references, permissions.Rule{
			Action: action.Outside, Resource: path.Join(filepath.ToSlash(folder), permissions.Any), Effect: permissions.Allow, Source: permissions.Source{File: layer.Path, Line: it.Line()},
		})
	}
}

// V2RuleKeys are a config's `permissions` keys, any one of which stops V1 from starting.
func V2RuleKeys(config *jsonc.Node) (found []*jsonc.Item) {
	found = append(found, config.Member("permissions"))
	for _, holder := range Holders {
		for _, agent := range config.Get(holder.Key).Members() {
			found = append(found, agent.Value.Member("permissions"))
		}
	}
	return slices.DeleteFunc(found, func(it *jsonc.Item) bool { return it == nil })
}

// serverV1 has both entries in its own words, merged field by field.
func serverV1(earlier, later Entry) (Entry, bool) {
	fields := later.Value.Clone()
	if fields.Get("enabled") == nil && (later.Shelf == Native || fields.Get("disabled") != nil) {
		fields.Set("enabled", jsonc.NewBool(!fields.Get("disabled").Is(true)))
	}
	if earlier.Item != nil {
		fields = mergedFields(earlier.Value, fields)
	}
	return Entry{jsonc.Member(later.Key(), fields).At(later.Line()), later.Shelf}, !fields.Get("enabled").Is(false)
}

func mergedFields(earlier, later *jsonc.Node) *jsonc.Node {
	if earlier.Kind() != jsonc.Object || later.Kind() != jsonc.Object {
		return later
	}
	merged := earlier.Clone()
	for _, member := range later.Members() {
		merged.Set(member.Key(), mergedFields(earlier.Get(member.Key()), member.Value.Clone()))
	}
	return merged
}

func refusesV1(entry Entry) (reason string, fatal bool) {
	hasSwitch := entry.Value.Get("enabled").Kind() == jsonc.Bool
	if BareSwitch(entry) {
		return "", false
	}
	if reason = Lacks(entry.Value); reason == "" && entry.Shelf == Native && !hasSwitch && entry.Value.Get("timeout").Kind() == jsonc.Number {
		reason = `needs "timeout" as an object under mcp.servers`
	}
	return reason, entry.Shelf == Flat && !hasSwitch
}
