package migrate

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// SourceOf is the host whose decisions a conversion leaves behind: the other one, if it starts on the files.
func SourceOf(to permissions.Host, files []File) permissions.Host {
	for _, host := range opencode.Hosts() {
		if host != to && opencode.Resolve(host, layersOf(files)).Starts() {
			return host
		}
	}
	return to
}

// ConvertKeeping is Convert, with the rules added that make the target decide as the host of SourceOf did.
// A default that is only stricter on the target stays so. Give its files to ProveFrom.
func ConvertKeeping(to permissions.Host, files ...File) (Result, error) {
	from := SourceOf(to, files)
	result, err := convertFiles(to, from == permissions.V1, files)
	if err != nil || !result.Changed {
		return result, err
	}
	k := keeper{Result: &result, source: opencode.Resolve(from, layersOf(files)), to: to}
	proof := ProveFrom(from, to, files, result.Files)
	// Whether an agent may ask the user a question is no access.
	looser := slices.DeleteFunc(proof.Defaults, func(d Difference) bool { return !d.After.Effect.Looser(d.Before.Effect) || d.Action == "question" })
	var kept []string
	differences := slices.Concat(proof.Differences, looser)
	for _, d := range differences {
		if d.Before.Effect.Valid() && d.After.Effect.Valid() && !slices.Contains(kept, d.Action) && k.keep(d.Action, differences) {
			kept = append(kept, d.Action)
		}
	}
	if kept != nil {
		result.Notes = append(result.Notes, Note{Kind: Change, Code: "added", Message: "rules that keep what " + from.String() + " decides for " + phrase.List(kept)})
	}
	return result, nil
}

// keeper adds rules to converted files.
type keeper struct {
	*Result
	source *opencode.Setup
	to     permissions.Host
}

// everyone stands for an agent that has only the top-level rules.
const everyone = ""

// keep mends one action: at the top level first, and then for each agent that differs, or does because of that.
func (k keeper) keep(name string, differences []Difference) (added bool) {
	before := opencode.Resolve(k.to, layersOf(k.Files))
	added = k.mend(everyone, everyone, name)
	for _, pair := range agentPairs(k.source, before) {
		named := slices.ContainsFunc(differences, func(d Difference) bool { return d.Action == name && slices.Contains(d.Agents, pair.name) })
		if pair.before.agent != nil && pair.after.agent != nil && (named || !k.differs(before, pair.before.agent.Name, pair.name, name)) {
			added = k.mend(pair.before.agent.Name, pair.name, name) || added
		}
	}
	return added
}

// restated are an agent's rules about one action, under its own name, from the last that is for every resource.
func restated(setup *opencode.Setup, agent, name string) (rules permissions.Rules) {
	for _, rule := range (reading{setup.Host, &opencode.Agent{Rules: setup.RulesOf(agent)}}).rules() {
		// OpenCode 1 has files and servers' resources under one action, and its own rules are about files.
		otherKind := name == "read" && strings.HasPrefix(rule.Resource, "mcp:") || name == action.ReadResource && rule.Source.File == "" && rule.Resource != permissions.Any
		if permissions.Match(rule.Action, name) && !otherKind {
			if rule.Action = name; rule.Resource == permissions.Any {
				rules = nil
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

func (k keeper) differs(target *opencode.Setup, was, agent, name string) bool {
	cases, err := permissions.Differences(restated(k.source, was, name), restated(target, agent, name))
	return err != nil || len(cases) > 0
}

// mend tries the smallest edits first. The whole of the source's rules, put last, decide every call.
func (k keeper) mend(was, agent, name string) bool {
	target := opencode.Resolve(k.to, layersOf(k.Files))
	if !k.differs(target, was, agent, name) {
		return false
	}
	wanted := restated(k.source, was, name)
	try := func(rules permissions.Rules, first bool) bool {
		files := k.with(target, was, agent, rules, first)
		after := opencode.Resolve(k.to, layersOf(files))
		if !after.Starts() || k.differs(after, was, agent, name) {
			return false
		}
		k.Files = files
		return true
	}
	if wanted[0].Source.File == "" && try(wanted[:1], true) {
		return true
	}
	for n := 1; n < len(wanted); n *= 2 {
		if try(wanted[len(wanted)-n:], false) {
			return true
		}
	}
	return try(wanted, false)
}

// with gives the files with rules added in the last place that defines the agent and may change, or else in the last config.
func (k keeper) with(target *opencode.Setup, was, agent string, rules permissions.Rules, first bool) []File {
	files := slices.Clone(k.Files)
	at := -1
	for i, file := range files {
		defines := agent != everyone && slices.ContainsFunc(target.Agents[agent].Sources, func(s permissions.Source) bool { return s.File == file.name() })
		if !file.ReadOnly && (defines || file.Agent == "" && (agent == everyone || at < 0)) {
			at = i
		}
	}
	if at < 0 {
		return files
	}
	form, layer := opencode.FormOf(k.to), files[at].layer()
	if layer.Agent != nil {
		fields := layer.Agent.Fields.Clone()
		if !opencode.ReadsAsNative(fields) {
			form = opencode.ObjectForm
		}
		if k.add(fields, form, was, rules, first); rewrite(layer.Agent.Document, fields) == nil {
			files[at].Data = layer.Agent.Bytes()
		}
		return files
	}
	doc, err := opencode.ParseConfig(files[at].name(), files[at].Data)
	if err != nil || doc.Root == nil {
		return files
	}
	holder := doc.Root
	if agent != everyone {
		key := form.AgentsKey
		for _, h := range opencode.Holders {
			if holder.Get(h.Key, agent) != nil && h.Form.ReadBy(k.to) {
				key, form = h.Key, h.Form
			}
		}
		holder = objectAt(objectAt(holder, key), agent)
	}
	k.add(holder, form, was, rules, first)
	doc.Root.Unfold()
	files[at].Data = doc.Bytes()
	return files
}

func objectAt(holder *jsonc.Node, key string) *jsonc.Node {
	if holder.Get(key) == nil {
		holder.Set(key, jsonc.NewObject())
	}
	return holder.Get(key)
}

// add puts rules about one action into a holder's block. In an object they take the place of that action's key.
func (k keeper) add(holder *jsonc.Node, form *opencode.Form, was string, rules permissions.Rules, first bool) {
	name := rules[0].Action
	if both := []string{"read", action.ReadResource}; k.to == permissions.V1 && slices.Contains(both, name) {
		// OpenCode 1 has both under read.
		rules = slices.Concat(restated(k.source, was, both[0]), restated(k.source, was, both[1]))
	}
	rules = slices.Clone(rules)
	for i, rule := range rules {
		c := call{Action: rule.Action, Resource: rule.Resource}.On(k.to)
		rules[i] = permissions.Rule{Action: form.Spell(c.Action), Resource: c.Resource, Effect: rule.Effect}
	}
	var block *jsonc.Node
	if form.Keyed {
		objectAt(holder, form.RulesKey)
		block = asObject(holder, holder.Member(form.RulesKey))
		block.Delete(rules[0].Action)
	} else {
		if holder.Get(form.RulesKey) == nil {
			holder.Set(form.RulesKey, jsonc.NewArray())
		}
		block = holder.Get(form.RulesKey)
	}
	units, _ := form.Units(rules) // one action's rules always fit
	for i, unit := range units {
		if first {
			block.Insert(i, form.Item(unit))
		} else {
			block.Append(form.Item(unit))
		}
	}
}
