package migrate

import (
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// explain gives a difference its cause and remedy. source is the setup of d.Before.
func (d *Difference) explain(source *opencode.Setup) {
	idle := slices.IndexFunc(source.RulesOf(d.Agents[0]), func(r permissions.Rule) bool {
		return r.Action != source.Host.Action(permissions.Key(d.Action)) && action.Find(r.Action).Key == permissions.Key(d.Action) && permissions.Match(r.Resource, d.Resource)
	})
	switch {
	case d.Before.Effect == undecided:
		d.Cause, d.Remedy = "the patterns overlap in too many ways to be compared", "Use fewer patterns with several stars."
	case d.Before.Effect == "" || d.After.Effect == "":
		d.Cause, d.Remedy = "only one of the hosts loads the agent", "`pantheon doctor --config-only` says why."
	case idle >= 0:
		key, meant := source.RulesOf(d.Agents[0])[idle].Action, source.Host.Action(permissions.Key(d.Action))
		d.Cause, d.Remedy = fmt.Sprintf("%s ignores a rule for %s, which becomes one for %s", source.Host, key, d.Action), fmt.Sprintf("If it is meant, call it %q.", meant)
	case d.Action == action.ReadResource:
		d.Cause, d.Remedy = `OpenCode 1 gates a server's resources by "read", and OpenCode 2 by this action`, "Give both the same rules."
	case d.Before.Source.File == "" || d.After.Source.File == "":
		d.Cause = "no rule of yours decides this call on both hosts, and their defaults differ"
		d.Remedy = fmt.Sprintf(`Start the rules for %s with "*": %q.`, permissions.Key(d.Action), d.Before.Effect)
	default:
		d.Cause, d.Remedy = "OpenCode 1 keeps a repeated key in its first place, and OpenCode 2 takes each rule in turn", "Write each action's rules in one place."
	}
}
