package doctor

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// checkNames finds settings that name an agent, a provider or a file which is not there.
func (x *checkup) checkNames() {
	x.checkDefaultAgent()
	var commands groups[string]
	var models groups[[2]string]
	visit := func(file, command string, fields *jsonc.Node, keys ...string) {
		if agent := fields.Member("agent"); command != "" && isName(fields.Get("agent").Text()) && !x.hasAgent(agent.Value.Text()) {
			commands.add(agent.Value.Text(), "/"+command, place{File: file, Line: agent.Line()})
		}
		for _, key := range append(keys, "model") {
			if model := fields.Member(key); isName(fields.Get(key).Text()) && !x.said(place{File: file, Line: model.Line()}, "provider/model") {
				if why := x.whyNoModel(model.Value.Text()); why != "" {
					models.add([2]string{model.Value.Text(), why}, file, x.origin(place{File: file, Line: model.Line()}, key))
				}
			}
		}
	}
	for _, layer := range x.layers {
		if layer.Agent != nil && layer.Err == nil {
			visit(layer.Path, "", layer.Agent.Fields)
		}
		visit(layer.Path, "", layer.Config, "small_model")
		for _, holder := range opencode.Holders {
			for _, agent := range layer.Config.Get(holder.Key).Members() {
				visit(layer.Path, "", agent.Value)
			}
		}
		for _, command := range slices.Concat(layer.Config.Get("command").Members(), layer.Config.Get("commands").Members()) {
			visit(layer.Path, command.Key(), command.Value)
		}
		x.checkInstructions(layer)
	}
	for _, p := range x.prompts {
		if !p.skill && p.err == nil {
			visit(p.file, p.name, p.Fields)
		}
	}
	for _, agent := range commands.causes {
		x.reportNoAgent(commands.first[agent], agent, "using "+phrase.List(commands.names[agent])+" fails")
	}
	for _, c := range models.causes {
		x.report(finding.ValueDropped.WithFix("Write it as PROVIDER/MODEL, with a provider that is switched on, or remove it; `opencode models` lists them."), models.first[c],
			"the model %q %s%s", c[0], c[1], phrase.Alike(len(models.names[c])-1))
	}
}

// isName is false for what differs by machine.
func isName(text string) bool { return text != "" && !opencode.HasPlaceholder(text) }

func (x *checkup) hasAgent(name string) bool { return len(x.setups.Having(name)) > 0 }

func (x *checkup) whyNoModel(model string) string {
	if !setting.IsModelName(model) {
		return "names no provider, so " + x.onEachHost("fails when it is used", "drops it")
	}
	if provider, _, _ := strings.Cut(model, "/"); !slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool { return s.UsesProvider(provider) }) {
		return "is of a provider that the config switches off"
	}
	return ""
}

func (x *checkup) checkDefaultAgent() {
	var name string
	var at place
	for _, layer := range x.layers {
		if member := layer.Config.Member("default_agent"); member != nil {
			name, at = member.Value.Text(), place{File: layer.Path, Line: member.Line()}
		}
	}
	effect := x.onEachHost("fails every prompt", "uses build")
	switch having := x.setups.Having(name); {
	case !isName(name):
	case len(having) == 0:
		x.reportNoAgent(at, name, effect)
	case having[0].Agents[name].Mode == "subagent":
		x.report(finding.NameDangling.WithFix("Name another, or give this one the mode all."), at, "the default agent %s is a subagent, so %s", name, effect)
	}
}

// reportNoAgent only remarks where a plugin runs, since that may add agents.
func (x *checkup) reportNoAgent(at place, name, effect string) {
	x.dangling[name] = true
	state := "there is no agent %q"
	if slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool { return slices.Contains(s.SwitchedOff, name) }) {
		state = "the agent %q is disabled"
	} else if x.hasPlugins() {
		x.report(finding.NameDangling.WithSeverity(finding.Note), at, "no file defines the agent %q; unless a plugin does, %s", name, effect)
		return
	}
	x.report(finding.NameDangling, at, state+", so %s%s", name, effect, suggest.Hint(name, x.setups.Agents()))
}

func (x *checkup) hasPlugins() bool {
	return slices.ContainsFunc(x.programs(), func(p opencode.Program) bool {
		return p.Kind == opencode.Plugin && !strings.HasPrefix(p.Name, "pantheon-")
	})
}

// checkNamedInRules finds a rule about an agent or a skill that is not there. A global one may be about another project's.
func (x *checkup) checkNamedInRules(rules permissions.Rules) {
	for _, rule := range rules {
		name, at := rule.Resource, x.originOfRule(rule)
		if !isName(name) || strings.ContainsAny(name, "*?") || x.dangling[name] {
			continue
		}
		switch key := permissions.Key(rule.Action); {
		case key == action.Delegate && !x.hasAgent(name) && !slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool { return slices.Contains(s.SwitchedOff, name) }):
			if !x.isGlobal(rule.Source.File) || slip(name, x.setups.Agents()) != "" {
				x.reportNoAgent(at, name, "the task rule for it does nothing")
			}
		// Skills also come from other tools' folders, so only a slip is certain.
		case key == "skill" && slip(name, x.skillNames()) != "":
			x.dangling[name] = true
			x.report(finding.NameDangling, at, "there is no skill %q, so the rule for it does nothing; did you mean %q?", name, slip(name, x.skillNames()))
		}
	}
}

// slip is the one of the names that differs from name by a slip of the fingers, or "".
func slip(name string, names []string) string {
	if slices.Contains(names, name) {
		return ""
	}
	return suggest.Slip(name, names)
}

// checkInstructions leaves out a global config's relative paths, which each project may or may not have.
func (x *checkup) checkInstructions(layer opencode.Layer) {
	var missing []string
	for _, it := range layer.Config.Get("instructions").Items() {
		name := it.Value.Text()
		whole := filepath.IsAbs(name) || strings.HasPrefix(name, "~")
		if !isName(name) || strings.ContainsAny(name, "*?[{") || strings.Contains(name, "://") || !whole && x.isGlobal(layer.Path) {
			continue
		}
		found, top := paths.Exists(x.env.Abs(name)), cmp.Or(opencode.SiteOf(x.env).Repository, filepath.Dir(layer.Path))
		for dir := x.env.Dir; !found && !whole && dir != top && dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			found = paths.Exists(filepath.Join(dir, name))
		}
		if !found {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		x.report(finding.NameDangling.WithFix("Correct the path, which starts at the project's folder, or remove it."), place{File: layer.Path, Line: layer.Config.Member("instructions").Line()},
			"no model gets the instructions in %s: there is no such file", phrase.List(missing))
	}
}
