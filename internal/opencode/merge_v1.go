package opencode

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// draft is an agent's definitions so far, merged key by key.
type draft struct {
	mode     string
	disabled *bool
	rules    object
	sources  []permissions.Source
}

type drafts map[string]*draft

func (all drafts) merge(name string, later draft) {
	d := all[name]
	if d == nil {
		d = &draft{}
		all[name] = d
	}
	d.mode, d.disabled = cmp.Or(later.mode, d.mode), cmp.Or(later.disabled, d.disabled)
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
	r.checkAgent(fields)
	d := r.draft(fields, line, "disable")
	d.rules = r.agentObject(fields)
	return d
}

// mergeV1 merges objects across all layers and only then makes rules of them.
func (s *Setup) mergeV1() {
	var tools, top object
	agents, primaries := drafts{}, drafts{}
	for _, layer := range s.Layers {
		r := &reader{file: layer.Path}
		if file := layer.Agent; file != nil {
			d := r.legacyDraft(file.seenFields(), 1)
			if file.Primary {
				d.mode = "primary"
			}
			agents.merge(file.NameOn(permissions.V1), d)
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
	s.finishV1(agents)
}

func (s *Setup) finishV1(agents drafts) {
	var defaults permissions.Rules
	s.Agents, defaults = startingAgents(permissions.V1)
	for _, agent := range s.Agents {
		agent.Rules = append(agent.Rules, s.TopLevel...)
	}
	for name, d := range agents {
		if d.disabled != nil && *d.disabled {
			delete(s.Agents, name)
			s.SwitchedOff = append(s.SwitchedOff, name)
			continue
		}
		agent := s.Agents[name]
		if agent == nil {
			agent = &Agent{Name: name, Mode: "all", Rules: slices.Concat(defaults, s.TopLevel)}
			s.Agents[name] = agent
		}
		agent.Mode, agent.Sources = cmp.Or(d.mode, agent.Mode), d.sources
		agent.Rules = append(agent.Rules, d.rules.rules()...)
	}
}

// V2RuleKeys are a config's `permissions` keys, any one of which stops V1 from starting.
func V2RuleKeys(config *jsonc.Node) (found []*jsonc.Item) {
	found = append(found, config.Member("permissions"))
	for _, key := range agentKeys {
		for _, agent := range config.Get(key).Members() {
			found = append(found, agent.Value.Member("permissions"))
		}
	}
	return slices.DeleteFunc(found, func(it *jsonc.Item) bool { return it == nil })
}
