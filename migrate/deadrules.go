package migrate

import (
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// deadAction is what the rules of `permission.mcp` are about; no host ever asks for it.
const deadAction = "mcp"

// withWorkingRules translates permission.mcp, unless the evaluator finds that this opens anything.
func withWorkingRules(healed Result) (Result, error) {
	result := Result{Files: slices.Clone(healed.Files), Changed: healed.Changed, Notes: slices.Clone(healed.Notes)}
	var translated []Note
	err := result.editConfigs(func(e *editor, root *jsonc.Node, index int) {
		layers := layersOf(result.Files)
		t := translation{editor: e, root: root, before: opencode.Resolve(permissions.V2, layers), layers: slices.Clone(layers)}
		t.layers[index].Config = root
		if line := t.run(); line > 0 {
			translated = append(translated, Note{
				Kind: Warning, Code: finding.DeadRule.Code, File: e.file, Line: line, Setting: "permission.mcp",
				Message: "no host evaluates it, and it stays: beside the other rules, its translation would not mean the same on both hosts",
				Fix:     `Write "SERVER_*" rules in its place, and check them with ` + "`pantheon permissions explain`.",
			})
		}
	})
	if err != nil || len(translated) == 0 {
		return result, err
	}
	opens := slices.ContainsFunc(Compare(healed.Files, result.Files), func(d Difference) bool {
		return d.Before.Effect == "" || d.After.Effect.Looser(d.Before.Effect)
	})
	startsOnV1 := func(files []File) bool { return opencode.Resolve(permissions.V1, layersOf(files)).Starts() }
	if opens || startsOnV1(healed.Files) && !startsOnV1(result.Files) {
		healed.Notes = append(healed.Notes, translated...)
		return healed, nil
	}
	return result, nil
}

// translation replaces one config's permission.mcp.
type translation struct {
	*editor
	root   *jsonc.Node
	layers []opencode.Layer // with root among them, so they follow each edit
	before *opencode.Setup
}

// run returns the line of the first rule that it translated, or 0.
func (t translation) run() (line int) {
	own := opencode.Resolve(permissions.V2, []opencode.Layer{{Path: t.file, Config: t.root}})
	top, agents := t.intended(own.TopLevel), map[string]permissions.Rules{}
	for _, name := range own.AgentNames() {
		fields, _ := t.agent(name)
		rules, _ := opencode.OwnRules(t.file, fields)
		if agents[name] = t.intended(rules); len(agents[name]) == 0 {
			delete(agents, name)
		}
	}
	all := slices.Concat(append(slices.Collect(maps.Values(agents)), top)...)
	if len(all) == 0 {
		return 0
	}
	t.translateTopLevel(top)
	for _, name := range t.before.AgentNames() {
		t.translateAgent(name, top, agents[name])
	}
	for name := range agents {
		fields, _ := t.agent(name)
		removeDead(fields)
	}
	return slices.MinFunc(all, func(a, b permissions.Rule) int { return a.Source.Line - b.Source.Line }).Source.Line
}

// intended counts a server that a key names too: another file may configure it.
func (t translation) intended(rules permissions.Rules) permissions.Rules {
	names := slices.Collect(maps.Keys(t.before.Servers))
	for _, rule := range rules {
		if rule.Action == deadAction && !strings.ContainsAny(rule.Resource, "*?") {
			names = append(names, rule.Resource)
		}
	}
	slices.Sort(names)
	var servers []permissions.Server
	for _, name := range slices.Compact(names) {
		servers = append(servers, permissions.Server(name))
	}
	return slices.DeleteFunc(legacy.Intended(rules, servers), func(r permissions.Rule) bool { return !r.Effect.Valid() })
}

func (t translation) now() *opencode.Setup { return opencode.Resolve(permissions.V2, t.layers) }

func (t translation) translateTopLevel(intended permissions.Rules) {
	spent := len(intended) > 0
	for _, wanted := range intended {
		current := t.now().TopLevel
		rules := capped(wanted, current)
		switch winner := current.Decide(wanted.Action, permissions.Any); {
		case wanted.Effect == permissions.Allow:
		case wanted.Effect.Looser(winner.Effect) && winner.Source.File != t.file:
			// Without the key, nothing would remember this limit once the other file changes.
			spent = false
			t.note(finding.DeadRule, place("permission.mcp", wanted.Source.Line),
				"stays, since "+wanted.Action+": "+string(wanted.Effect)+" would loosen the deny in "+winner.Source.File)
		case alters(rules, current):
			t.write(t.root, formOf(t.root.Get(opencode.ListForm.RulesKey) != nil), rules)
			t.did("added", "%s: %s   for permission.mcp, which no host evaluates", wanted.Action, wanted.Effect)
		}
	}
	if spent {
		removeDead(t.root)
		t.did("removed", "permission.mcp")
	}
}

// translateAgent writes an agent's own limits, and closes again what a top-level ask has opened to it.
func (t translation) translateAgent(name string, top, own permissions.Rules) {
	was, current := t.before.RulesOf(name), t.now().RulesOf(name)
	wanted := slices.DeleteFunc(slices.Clone(top), func(limit permissions.Rule) bool {
		return slices.ContainsFunc(own, func(r permissions.Rule) bool { return r.Action == limit.Action }) ||
			!current.Decide(limit.Action, permissions.Any).Effect.Looser(was.Decide(limit.Action, permissions.Any).Effect)
	})
	for _, limit := range append(wanted, own...) {
		rules := capped(limit, was)
		if !alters(rules, current) {
			continue
		}
		fields, form := t.agent(name)
		if fields == nil {
			fields = section(section(t.root, form.AgentsKey), name)
		}
		if fields != nil {
			t.write(fields, form, rules)
			t.did("added", "%s: %s   for agent %s", rules[0].Action, rules[0].Effect, name)
			current = append(slices.Clone(current), rules...)
		}
	}
}

// agent is the entry that counts for an agent in this config, if any, and the form that it has or would have.
func (t translation) agent(name string) (fields *jsonc.Node, form *opencode.Form) {
	for _, holder := range slices.Backward(opencode.Holders) {
		if fields := t.root.Get(holder.Key, name); isObject(fields) {
			return fields, holder.Form
		}
	}
	return nil, formOf(len(opencode.V2RuleKeys(t.root)) > 0)
}

func formOf(lists bool) *opencode.Form {
	if lists {
		return opencode.ListForm
	}
	return opencode.ObjectForm
}

// capped gives each of a server's tools the stricter of the limit and what the rules give it.
func capped(limit permissions.Rule, rules permissions.Rules) permissions.Rules {
	var ceiling permissions.Rules
	for _, rule := range rules {
		if permissions.Match(rule.Resource, permissions.Any) {
			ceiling = append(ceiling, rule.Effect.For(rule.Action))
		}
	}
	under, _ := permissions.Rules{limit}.Under(ceiling)
	if len(under) == 0 || under[0].Action != limit.Action {
		under = slices.Insert(under, 0, permissions.Deny.For(limit.Action))
	}
	for len(under) > 1 && under[1].Effect == under[0].Effect {
		under = slices.Delete(under, 1, 2)
	}
	return under
}

// alters reports whether appending added to rules changes what any of them decides.
func alters(added, rules permissions.Rules) bool {
	joined := slices.Concat(rules, added)
	return slices.ContainsFunc(joined, func(r permissions.Rule) bool {
		return joined.Decide(r.Action, permissions.Any).Effect != rules.Decide(r.Action, permissions.Any).Effect
	})
}

// write appends rules to a config's or an agent's. A key that is there already moves to the end, with its comments.
func (t translation) write(holder *jsonc.Node, form *opencode.Form, rules permissions.Rules) {
	if !form.Keyed {
		if holder.Get(form.RulesKey) == nil {
			holder.Set(form.RulesKey, jsonc.NewArray())
		}
		for _, rule := range rules {
			holder.Get(form.RulesKey).Append(form.Item(permissions.Rules{rule}))
		}
		return
	}
	if it := holder.Member(form.RulesKey); it != nil {
		asObject(holder, it)
	}
	object := section(holder, form.RulesKey)
	for _, rule := range rules {
		// OpenCode 1 would give the rule the place of its namesake in tools.
		holder.Get("tools").Delete(rule.Action)
		if old := only(object, rule.Action); old != nil {
			setText(object, old, string(rule.Effect))
			object.Append(object.Detach(old))
		} else if object != nil {
			object.Append(form.Item(permissions.Rules{rule}))
		}
	}
}

func removeDead(holder *jsonc.Node) {
	for _, form := range opencode.Forms {
		block := holder.Get(form.RulesKey)
		for _, it := range block.Items() {
			if form.Action(it) != deadAction {
				continue
			}
			if block.Remove(it); form.Keyed {
				dropIfEmpty(holder, form.RulesKey)
			}
		}
	}
}
