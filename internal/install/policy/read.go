// Package policy holds a team to what its .pantheon/policy.yml forbids. A policy that cannot be
// read in full is refused, and one that cannot be decided counts as breached.
package policy

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

const maxBytes = 256 << 10

// Kind is what a rule demands. It is the rule's key in the file.
type Kind string

// The kinds.
const (
	Never         Kind = "never"
	AskFirst      Kind = "ask_first"
	NeverTogether Kind = "never_together"
)

// Policy is one file's rules.
type Policy struct {
	File  string
	Rules []Rule
}

// Rule binds its Agents, or with none every agent, but not those in Except.
type Rule struct {
	Name           string
	Line           int
	Kind           Kind
	Targets        []reach.Target
	Agents, Except []string

	lines map[string]int // of the agents' names
}

// Binds reports whether the agent must keep the rule.
func (r Rule) Binds(agent string) bool {
	return (r.Agents == nil || slices.Contains(r.Agents, agent)) && !slices.Contains(r.Except, agent)
}

// limit is the loosest effect that the rule leaves to a target.
func (r Rule) limit() permissions.Effect {
	if r.Kind == AskFirst {
		return permissions.Ask
	}
	return permissions.Deny
}

// Load reads the policy of the scope at root, which has no rules when there is no file. The error is a finding.Finding.
func Load(files opencode.Files, root string) (*Policy, error) {
	p := &Policy{File: filepath.Join(root, ".pantheon", "policy.yml")}
	var text []byte
	for _, file := range []string{p.File, strings.TrimSuffix(p.File, "yml") + "yaml"} {
		switch data, err := files.Read(file); {
		case err != nil:
			return nil, finding.PolicyInvalid.At(file, 0, err.Error())
		case data != nil && text != nil:
			return nil, finding.PolicyInvalid.At(file, 0, "is a second policy beside policy.yml").WithFix("Keep one of the two.")
		case data != nil:
			p.File, text = file, data
		}
	}
	return Parse(p.File, text)
}

// Parse reads a policy's bytes. The error is a finding.Finding.
func Parse(file string, data []byte) (*Policy, error) {
	r := &reader{file: file}
	if len(data) > maxBytes {
		return nil, finding.PolicyInvalid.Atf(file, 0, "is larger than the limit of %d KiB", maxBytes>>10)
	}
	// A no-break space, as copied from a web page, would make a pattern forbid nothing.
	lines, begun := strings.Split(strings.ReplaceAll(string(textfile.WithLF(textfile.Decode(data))), "\u00a0", " "), "\n"), false
	for i, line := range lines {
		text := strings.TrimLeft(line, " \t")
		lines[i] = strings.ReplaceAll(line[:len(line)-len(text)], "\t", "  ") + text
		if strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...") {
			if lines[i] = ""; begun && strings.TrimSpace(strings.Join(lines[i+1:], "")) != "" {
				r.reject(i+1, "a second YAML document starts here, and there is room for one")
			}
		}
		begun = begun || strings.TrimSpace(lines[i]) != "" && !strings.HasPrefix(strings.TrimSpace(line), "#")
	}
	p := &Policy{File: file}
	if !begun {
		return p, nil
	}
	fields, err := frontmatter.ReadFields(lines, 1)
	if syntax, ok := errors.AsType[*frontmatter.Error](err); ok {
		return nil, finding.PolicyInvalid.At(file, syntax.Line, syntax.Reason).WithFix(`Correct the YAML there: indent with spaces, and quote a pattern, as in "*.env".`)
	}
	r.keys(fields, 1, "the policy", "rules")
	rules := fields.Get("rules")
	if rules != nil && rules.Kind() != jsonc.Array && rules.Kind() != jsonc.Null {
		r.reject(rules.Line(), "rules must be a list, with a - before each rule")
	}
	for _, it := range rules.Items() {
		p.Rules = append(p.Rules, r.rule(it))
	}
	return p, cmp.Or(err, r.first)
}

// reader keeps the first fault of a file.
type reader struct {
	file  string
	first error
}

func (r *reader) reject(line int, format string, args ...any) {
	if r.first == nil {
		r.first = finding.PolicyInvalid.Atf(r.file, line, format, args...)
	}
}

func (r *reader) keys(object *jsonc.Node, line int, what string, known ...string) {
	if object.Kind() != jsonc.Object {
		r.reject(line, "%s must be a map with %s", what, strings.Join(known, ", "))
		return
	}
	for _, it := range object.Items() {
		if !slices.Contains(known, it.Key()) {
			r.reject(it.Line(), "%s has no key %q%s", what, it.Key(), cmp.Or(suggest.Hint(it.Key(), known), "; it has "+strings.Join(known, ", ")))
		} else if object.Member(it.Key()) != it {
			r.reject(object.Member(it.Key()).Line(), "%s is given twice in %s", it.Key(), what)
		}
	}
}

func (r *reader) text(it *jsonc.Item) string {
	if it == nil {
		return ""
	}
	if it.Value.Text() == "" {
		r.reject(it.Line(), "%s must be text that is not empty", cmp.Or(it.Key(), "a name"))
	}
	return it.Value.Text()
}

func (r *reader) rule(it *jsonc.Item) Rule {
	fields, rule := it.Value, Rule{Line: it.Line(), lines: map[string]int{}}
	r.keys(fields, it.Line(), "a rule", "name", string(Never), string(AskFirst), string(NeverTogether), "agents", "except")
	var texts []string
	for _, kind := range []Kind{Never, AskFirst, NeverTogether} {
		demand := fields.Member(string(kind))
		if demand == nil {
			continue
		}
		if rule.Kind != "" {
			r.reject(demand.Line(), "a rule has %s or %s, not both; start another with a -", rule.Kind, kind)
		}
		targets := []*jsonc.Item{demand}
		if rule.Kind = kind; kind == NeverTogether {
			if targets = demand.Value.Items(); demand.Value.Kind() != jsonc.Array || len(targets) < 2 {
				r.reject(demand.Line(), "%s must be a list of two or more, such as [{action: webfetch}, {action: bash}]", kind)
			}
		}
		for _, target := range targets {
			rule.Targets = append(rule.Targets, r.target(target))
			texts = append(texts, rule.Targets[len(rule.Targets)-1].String())
		}
	}
	if rule.Kind == "" {
		r.reject(it.Line(), "a rule needs %s, %s or %s", Never, AskFirst, NeverTogether)
	}
	rule.Name = cmp.Or(r.text(fields.Member("name")), string(rule.Kind)+" "+strings.Join(texts, " and "))
	rule.Agents, rule.Except = r.agents(fields.Member("agents"), rule), r.agents(fields.Member("except"), rule)
	if listed := fields.Member("agents"); listed != nil && rule.Agents == nil {
		r.reject(listed.Line(), "agents names nobody; leave it out to bind every agent")
	}
	return rule
}

func (r *reader) agents(list *jsonc.Item, rule Rule) (names []string) {
	if list == nil {
		return nil
	}
	items := []*jsonc.Item{list}
	if list.Value.Kind() == jsonc.Array {
		items = list.Value.Items()
	}
	for _, it := range items {
		names = append(names, r.text(it))
		rule.lines[it.Value.Text()] = it.Line()
	}
	return names
}

func (r *reader) target(it *jsonc.Item) reach.Target {
	r.keys(it.Value, it.Line(), "a call", "action", "resource")
	if it.Value.Get("action") == nil {
		r.reject(it.Line(), "a call needs an action, such as {action: bash}")
	}
	name := r.text(it.Value.Member("action"))
	if action.Find(strings.ToLower(name)).Traits != 0 {
		name = strings.ToLower(name)
	}
	target := reach.TargetOf(name, r.text(it.Value.Member("resource")))
	if why := whyNoCall(target); why != "" {
		r.reject(it.Line(), "%s", why)
	}
	if target.Action == action.Outside {
		target.Resource = anyHome(target.Resource)
	}
	return target
}

// whyNoCall finds a target that would hold by forbidding nothing.
func whyNoCall(target reach.Target) string {
	known, isPattern := action.Find(target.Action), strings.ContainsAny(target.Action, "*?")
	names := action.Keys(func(a action.Action) bool { return !a.Is(action.Idle) })
	for _, server := range catalog.Servers() {
		for _, name := range server.ToolNames(tool.Full) {
			names = append(names, name, permissions.Server(server.Key()).Action(name))
		}
	}
	isOwn := slices.ContainsFunc(names, func(name string) bool { return permissions.Match(target.Action, name) })
	isNear := func() bool {
		_, near := suggest.Nearest(target.Action, names)
		return near
	}
	switch {
	case known.Is(action.Idle) || target.Action == "mcp" || strings.Contains(target.Action, " "):
		return "no host asks about the action " + target.Action + "; a command or path goes in resource"
	case !isOwn && (!isPattern && isNear() || strings.HasPrefix(target.Action, "pantheon-")):
		return "there is no action " + target.Action + suggest.Hint(target.Action, names)
	case target.Resource != permissions.Any && (known.Is(action.Whole) || known.Traits == 0 && (!isPattern || !isOwn)):
		return "rules cannot tell the calls of " + target.Action + " apart; leave out resource"
	case known.Is(action.OnPaths) && known.Key != action.Outside && (path.IsAbs(target.Resource) || strings.HasPrefix(target.Resource, "~") || strings.HasPrefix(target.Resource, "./")):
		return "the hosts match " + target.Action + " by a relative path such as src/*; for a folder outside the project, the action is " + action.Outside
	}
	return ""
}
