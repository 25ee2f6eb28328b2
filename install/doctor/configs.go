package doctor

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

func (x *checkup) checkConfigs() {
	for _, problem := range access.Problems(x.setups) {
		if entry, found := x.entryAt(place{File: problem.File, Line: problem.Line}); found && problem.Is(finding.EntryInvalid) {
			if opencode.BareSwitch(entry) {
				continue // checkSwitch says whether that matters
			}
			x.explained[entry.Key()] = true
		}
		minding := slices.DeleteFunc(slices.Clone(x.setups), func(s *opencode.Setup) bool {
			return !slices.ContainsFunc(s.Problems, func(p opencode.Problem) bool {
				return p.Code == problem.Code && p.File == problem.File && p.Line == problem.Line
			})
		})
		if len(minding) == 1 {
			problem.Severity = x.hosts.severityOn(minding[0].Host)
		}
		x.add(problem)
	}
	for i, layer := range x.layers {
		x.checkSettings(layer)
		x.checkValues(layer)
		for _, later := range x.layers[i+1:] {
			if sameScope(layer.Path, later.Path) {
				x.checkOverride(layer, later)
			}
		}
	}
	x.checkUnreadFiles()
}

// sameScope is false for a project's file and a global one: there, overriding is the point.
func sameScope(a, b string) bool {
	root := func(file string) string {
		return strings.TrimSuffix(filepath.Dir(file), string(filepath.Separator)+".opencode")
	}
	return root(a) == root(b)
}

func (x *checkup) checkOverride(earlier, later opencode.Layer) {
	var keys []string
	at := place{File: earlier.Path}
	for _, member := range earlier.Config.Members() {
		winner, kind := later.Config.Get(member.Key()), member.Value.Kind()
		if kind == jsonc.Object || kind == jsonc.Array || member.Key() == "$schema" || winner == nil || winner.JSON() == member.Value.JSON() {
			continue
		}
		if keys = append(keys, member.Key()); at.Line == 0 {
			at.Line = member.Line()
		}
	}
	if keys != nil {
		x.report(finding.ConfigOverridden, at, "%s loads later and overrides %s", x.env.Short(later.Path), phrase.List(keys))
	}
}

func (x *checkup) checkUnreadFiles() {
	global, err := x.env.GlobalConfig()
	if err != nil || !x.hosts.judges(permissions.V2) {
		return
	}
	if old := filepath.Join(global, "config.json"); paths.Exists(old) {
		x.report(finding.ConfigUnread, place{File: old}, "OpenCode 2 does not read config.json")
	}
	moved := x.env.Get("OPENCODE_CONFIG_DIR")
	if moved != "" && !paths.Same(x.env.Abs(moved), global) && paths.Exists(filepath.Join(global, "pantheon.lock")) {
		x.report(finding.ConfigDir, place{File: global}, "OPENCODE_CONFIG_DIR is set, so OpenCode 2 does not read this folder")
	}
}

// checkSettings covers what the evaluator does not read: the settings beside agents, rules and servers.
func (x *checkup) checkSettings(layer opencode.Layer) {
	for _, member := range layer.Config.Members() {
		want, kinds := expectedSetting(member.Key())
		if kind := member.Value.Kind(); want != "" && kind != jsonc.Placeholder && !slices.Contains(kinds, kind) {
			x.report(finding.BadValue.WithFix("Correct or remove it."), place{File: layer.Path, Line: member.Line()},
				"%s must be %s; OpenCode 1 does not start, and OpenCode 2 skips it", member.Key(), want)
		}
	}
	if !x.hosts.judges(permissions.V2) {
		return
	}
	var dropped []string
	at := place{File: layer.Path}
	for _, keys := range droppedByV2(layer.Config) {
		if member := layer.Config.Get(keys[:len(keys)-1]...).Member(keys[len(keys)-1]); member != nil {
			if dropped = append(dropped, strings.Join(keys, ".")); at.Line == 0 || member.Line() < at.Line {
				at.Line = member.Line()
			}
		}
	}
	if dropped != nil {
		x.report(finding.ValueDropped, at, "OpenCode 2 silently drops %s", phrase.List(dropped))
	}
}

func expectedSetting(key string) (string, []jsonc.Kind) {
	switch key {
	case "mcp", "agent", "mode", "provider", "command":
		return "an object", []jsonc.Kind{jsonc.Object}
	case "instructions", "plugin":
		return "a list", []jsonc.Kind{jsonc.Array}
	case "model":
		return "text such as provider/model", []jsonc.Kind{jsonc.String, jsonc.Object}
	case "small_model", "default_agent", "username", "share":
		return "text", []jsonc.Kind{jsonc.String}
	}
	return "", nil
}

// droppedByV2 are the paths of valid V1 settings for which V2 only writes a line to its log.
func droppedByV2(config *jsonc.Node) (all [][]string) {
	all = append(slices.Clone(opencode.DroppedByV2), []string{"subagent_depth"})
	for _, provider := range config.Get("provider").Members() {
		all = append(all, []string{"provider", provider.Key(), "whitelist"}, []string{"provider", provider.Key(), "blacklist"})
	}
	models := [][]string{{"model"}, {"small_model"}}
	agents := opencode.ObjectForm.AgentsKey
	for _, agent := range config.Get(agents).Members() {
		models = append(models, []string{agents, agent.Key(), "model"})
		if agent.Value.Get("model") == nil {
			all = append(all, []string{agents, agent.Key(), "variant"})
		}
	}
	for _, keys := range models {
		if model := config.Get(keys...).Text(); model != "" && !strings.ContainsAny(model, "/{") {
			all = append(all, keys)
		}
	}
	return all
}
