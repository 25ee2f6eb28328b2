package opencode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

var v2 = generation{
	host:     permissions.V2,
	defaults: "allow *, " + envFiles,
	final:    "deny browser, deny skill browser", // until a browser is attached to the session
	builtin: []builtinAgent{
		{"build", "primary", "allow question"},
		{"plan", "primary", "allow question, deny edit, allow edit ~/.opencode/plan/*"},
		{"general", "subagent", "deny question, deny subagent"},
		{"explore", "subagent", "deny *, allow shell, allow grep, allow glob, allow webfetch, allow websearch, allow read, " + envFiles + ", deny subagent, allow external_directory"},
		{"compaction", "", ""}, {"summary", "", "deny *"}, {"title", "", "deny *"},
	},
	defaultMode: "primary", nativeFirst: true,
	lacks: action.OnlyV1,
	shell: shellReading{seesRedirects: true, seesTests: true, onlyFolders: true},
	path:  pathV2, losses: func(*Setup, permissions.Rules) permissions.Rules {
		return permissions.Rules{permissions.Deny.For("todowrite")}
	}, folders: projectFolders,
	globalPlaces: folder, places: placesV2, define: defineV2, server: serverV2, refuses: refusesV2, spell: func(c Call) Call { return c },
}

// pathV2 starts at the folder in which the host was opened. A file outside keeps its whole path.
func pathV2(site Site, file string) string {
	if site.holds(file) {
		return relative(site.Dir, file)
	}
	return file
}

// placesV2 have OPENCODE_CONFIG_DIR in place of the global folder, and go up to the root of the disk.
func placesV2(env paths.Env) (places []Place) {
	global, _ := env.GlobalConfig()
	if dir := env.Get("OPENCODE_CONFIG_DIR"); dir != "" {
		global = env.Abs(dir)
	}
	if global != "" {
		places = folder(global)
	}
	var dirs []string
	if env.Dir != global {
		dirs = ancestors(env, cmp.Or(env.Get(ProjectSwitches[0]), env.Get(ProjectSwitches[1])), func(string) bool { return false })
	}
	return slices.Concat(places, projectConfigs(env, dirs), projectFolders(dirs), overrides(env))
}

// defineV2 concatenates: every layer's top-level rules, then every layer's rules for the agent.
func defineV2(s *Setup) (definitions []definition) {
	for _, layer := range s.Layers {
		r := &reader{file: layer.Path}
		legacy := append(r.tools(layer.Config.Get("tools")), r.object(layer.Config.Get("permission"))...)
		s.TopLevel = append(s.TopLevel, legacy.rules().Renamed(permissions.V2.Action)...)
		s.TopLevel = append(s.TopLevel, r.array(layer.Config.Get("permissions"))...)
		s.report(false, r.bad...)
		definitions = append(definitions, s.definitions(layer)...)
		s.readDepth(layer.Path, layer.Config.Get("experimental", "subagent_depth"))
	}
	s.readPolicies()
	return definitions
}

// readPolicies lets the earlier file win, so that a project cannot lift what the user forbids.
func (s *Setup) readPolicies() {
	for _, layer := range slices.Backward(s.Layers) {
		r := &reader{file: layer.Path} // the host skips a bad policy
		s.Uses = append(s.Uses, providerLists(layer.Config)...)
		for _, policy := range slices.Concat(r.array(layer.Config.Get("experimental", "policies")), r.array(layer.Config.Get("policies"))) {
			if kind, name, typed := strings.Cut(policy.Resource, ":"); typed && policy.Action == "integration.use" {
				policy.Action, policy.Resource = kind+".use", name
			}
			switch {
			case policy.Effect == permissions.Ask:
			case policy.Action == "tool.use":
				s.Policies = append(s.Policies, onActions(policy)...)
			case policy.Action == "skill.use":
				policy.Action = "skill"
				s.Policies = append(s.Policies, policy)
			case !strings.ContainsAny(policy.Action, "*?"):
				s.Uses = append(s.Uses, policy)
			}
		}
	}
	for name, server := range s.Servers {
		server.Enabled = server.Enabled && s.Uses.Decide("mcp.use", name).Effect != permissions.Deny
		s.Servers[name] = server
	}
}

// providerLists are the policies that V2 makes of V1's two lists.
func providerLists(config *jsonc.Node) (rules permissions.Rules) {
	add := func(effect permissions.Effect, names ...string) {
		for _, name := range names {
			rules = append(rules, permissions.Rule{Action: providerUse, Resource: name, Effect: effect})
		}
	}
	if enabled, listed := config.Get("enabled_providers").Strings(); listed {
		add(permissions.Deny, permissions.Any)
		add(permissions.Allow, enabled...)
	}
	disabled, _ := config.Get("disabled_providers").Strings()
	add(permissions.Deny, disabled...)
	return rules
}

const providerUse = "provider.use"

// UsableProvider is wanted if the policies let that provider be used, else a name that they do allow, else "".
func (s *Setup) UsableProvider(wanted string) string {
	names := []string{wanted}
	for _, rule := range s.Uses {
		names = append(names, strings.NewReplacer("*", wanted, "?", "x").Replace(rule.Resource))
	}
	if at := slices.IndexFunc(names, func(name string) bool { return s.Uses.Decide(providerUse, name).Effect == permissions.Allow }); at >= 0 {
		return names[at]
	}
	return ""
}

// definitions are a layer's usable agents. Within a config, a later key replaces an agent whole.
func (s *Setup) definitions(layer Layer) (found []definition) {
	places := map[string]int{}
	define := func(name string, fields *jsonc.Node, line int, native, primary bool) {
		d, ok := s.definition(layer.Path, fields, native)
		if !ok {
			return
		}
		d.name, d.sources = name, []permissions.Source{{File: layer.Path, Line: line}}
		if primary {
			d.mode = "primary"
		}
		if place, seen := places[name]; seen {
			found[place] = d
		} else {
			places[name], found = len(found), append(found, d)
		}
	}
	if file := layer.Agent; file != nil && layer.Err == nil {
		define(file.Name, file.seenFields(), 1, ReadsAsNative(file.seenFields()), file.Primary)
	}
	for _, holder := range Holders {
		for _, member := range layer.Config.Get(holder.Key).Members() {
			define(member.Key(), member.Value, member.Line(), holder.Form == ListForm, holder.Key == "mode")
		}
	}
	return found
}

// definition is not ok when any value is bad: V2 then drops all of it.
func (s *Setup) definition(file string, fields *jsonc.Node, native bool) (definition, bool) {
	r := &reader{file: file}
	d := definition{mode: fields.Get("mode").Text()}
	if native {
		r.checkAgent(s.Host, setting.NativeAgent(), fields)
		d.disabled, d.rules = fields.Get("disabled").Is(true), r.array(fields.Get("permissions"))
	} else {
		r.checkAgent(s.Host, setting.Agent(), fields)
		d.disabled, d.rules = fields.Get("disable").Is(true), r.agentObject(fields).rules().Renamed(permissions.V2.Action)
	}
	s.report(false, r.bad...)
	return d, len(r.bad) == 0
}

// serverV2 takes the later entry whole.
func serverV2(_, later Entry) (Entry, bool) {
	if later.Shelf == Flat {
		return later, !later.Value.Get("enabled").Is(false)
	}
	return later, !later.Value.Get("disabled").Is(true)
}

func refusesV2(entry Entry) (reason string, fatal bool) {
	if BareSwitch(entry) {
		return "has only a switch, which OpenCode 2 ignores", false
	}
	if reason = Lacks(entry.Value); reason == "" && entry.Shelf == Flat && entry.Value.Get("timeout").Kind() == jsonc.Object {
		reason = `needs "timeout" as a number outside mcp.servers`
	}
	return reason, false
}
