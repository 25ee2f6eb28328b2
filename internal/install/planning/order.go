package planning

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
)

// InSafeOrder lists a plan's changes so that a kill between any two, or while
// they are rolled back, leaves no agent's file without the rules that go with it.
func InSafeOrder(p *Plan) []Change {
	const (
		agentGoes = iota // or gets rules of its own again
		configGains
		configLoses
		other
	)
	configs := ConfigFiles(p.Scope)
	stage := func(c Change) int {
		_, inHostDir := paths.Within(p.Scope.HostDir(), c.Path)
		switch isConfig := slices.Contains(configs, c.Path); {
		case isConfig && len(c.New) >= len(c.Old):
			return configGains
		case isConfig:
			return configLoses
		case inHostDir && strings.EqualFold(filepath.Ext(c.Path), ".md") && c.Old != nil && (c.New == nil || hasRules(c.New) && !hasRules(c.Old)):
			return agentGoes
		}
		return other
	}
	var stages [other + 1][]Change
	for _, change := range p.Changes() {
		at := stage(change)
		stages[at] = append(stages[at], change)
	}
	return slices.Concat(stages[:]...)
}

// hasRules reports whether an agent's file has rules that both hosts read.
func hasRules(data []byte) bool {
	doc, err := frontmatter.Parse(data)
	return err == nil && (doc.Fields.Get(opencode.ObjectForm.RulesKey) != nil || doc.Fields.Get("tools") != nil)
}
