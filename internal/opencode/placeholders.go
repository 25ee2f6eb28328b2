package opencode

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

// Placeholders matches {env:NAME} and {file:PATH}; its groups are the kind and the name.
var Placeholders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(env|file):([^}]+)\}`) })

// HasPlaceholder reports whether a host might substitute something in text.
func HasPlaceholder(text string) bool {
	return strings.Contains(text, "{env:") || strings.Contains(text, "{file:")
}

// PlaceholderFile is the file that {file:name} stands for in a config in dir.
func PlaceholderFile(env paths.Env, dir, name string) string {
	if filepath.IsAbs(dir) {
		env.Dir = dir
	}
	return env.Abs(name)
}

// Expand fills in the placeholders of a config in dir. What is unset or missing gives "".
func Expand(text string, env paths.Env, dir string) string {
	if !HasPlaceholder(text) {
		return text
	}
	return Placeholders().ReplaceAllStringFunc(text, func(placeholder string) string {
		kind, name, _ := strings.Cut(placeholder[1:len(placeholder)-1], ":")
		if kind == "env" {
			return env.Get(name)
		}
		content, _ := textfile.Read(PlaceholderFile(env, dir, name), jsonc.MaxSize)
		return strings.TrimSpace(string(content))
	})
}

// Masked hides secrets, and what the placeholders of an entry in dir stand for, since a failing server may repeat it.
func Masked(text string, entry *jsonc.Node, env paths.Env, dir string) string {
	const shortestSecret = 6
	for _, placeholder := range Placeholders().FindAllString(entry.JSON(), -1) {
		if value := Expand(placeholder, env, dir); len(value) >= shortestSecret {
			text = strings.ReplaceAll(text, value, redact.Mark)
		}
	}
	return redact.Config(text)
}

// substitute expands only what rules are made of, so that no secret is ever read into a layer.
func substitute(config *jsonc.Node, env paths.Env, dir string) {
	var expand func(*jsonc.Node)
	expand = func(container *jsonc.Node) {
		for _, it := range container.Items() {
			if HasPlaceholder(it.Key()) {
				it.Rename(Expand(it.Key(), env, dir))
			}
			if text := it.Value.Text(); HasPlaceholder(text) {
				container.Replace(it, jsonc.NewString(Expand(text, env, dir)).At(it.Line()))
			}
			expand(it.Value)
		}
	}
	for _, holder := range ruleHolders(config) {
		for _, key := range ruleKeys {
			if text := holder.Get(key).Text(); HasPlaceholder(text) {
				holder.Set(key, jsonc.NewString(Expand(text, env, dir)).At(holder.Get(key).Line()))
			}
			expand(holder.Get(key))
		}
	}
}

var ruleKeys = [...]string{"tools", "permission", "permissions"}

// ruleHolders are the top level and each agent.
func ruleHolders(config *jsonc.Node) []*jsonc.Node {
	holders := []*jsonc.Node{config}
	for _, holder := range Holders {
		for _, agent := range config.Get(holder.Key).Items() {
			holders = append(holders, agent.Value)
		}
	}
	return holders
}

// assumeEffects puts effect wherever a rule's effect is a placeholder, and reports whether one was.
func assumeEffects(config *jsonc.Node, effect permissions.Effect) (assumed bool) {
	var assume func(container *jsonc.Node, it *jsonc.Item)
	assume = func(container *jsonc.Node, it *jsonc.Item) {
		if it == nil {
			return
		}
		for _, inner := range it.Value.Members() {
			assume(it.Value, inner)
		}
		if HasPlaceholder(it.Value.Text()) {
			container.Replace(it, jsonc.NewString(string(effect)).At(it.Line()))
			assumed = true
		}
	}
	for _, holder := range ruleHolders(config) {
		assume(holder, holder.Member("permission"))
		for _, rule := range holder.Get("permissions").Items() {
			assume(rule.Value, rule.Value.Member("effect"))
		}
	}
	return assumed
}

// expandHome spells out a leading ~ or $HOME in resources, as the hosts do for paths.
func (s *Setup) expandHome(env paths.Env) {
	home, err := env.Home()
	if err != nil {
		return
	}
	lists := []permissions.Rules{s.references, s.TopLevel}
	for _, agent := range s.Agents {
		lists = append(lists, agent.Rules)
	}
	for _, rules := range lists {
		for i, rule := range rules {
			for _, prefix := range []string{"~", "$HOME"} {
				if rest, ok := strings.CutPrefix(rule.Resource, prefix); ok && (rest == "" || rest[0] == '/') && s.expands(rule.Action) {
					rules[i].Resource = home + rest
				}
			}
		}
	}
}

func (s *Setup) expands(name string) bool {
	return generationOf(s.Host).expandsAll || slices.Contains(action.OnPaths.Keys(), name)
}
