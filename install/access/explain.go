package access

import (
	"context"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// HostActions are the hosts' own, as the keys of a `permission` object.
func HostActions() []string { return action.Common.Keys() }

// Explanation is one host's decision on one call.
type Explanation struct {
	Host             permissions.Host
	Action, Resource string
	Winner           permissions.Rule
	// Overridden are the other rules that match, the latest first.
	Overridden permissions.Rules
	// Remark says what else stands in the way, if anything.
	Remark string
	Edit   string
}

// Explain decides a call on each host that has the agent, and gives the check that decides. With no resource, it is any.
func Explain(env paths.Env, setups []*opencode.Setup, agent, tool, resource string) (all []Explanation, _ error) {
	answers, err := explain.Ask(context.Background(), env, setups, explain.Question{Agent: agent, Tool: tool, Resource: resource})
	for _, a := range answers {
		all = append(all, Explanation{a.Host, a.Action, a.Resource, a.Rule, a.Overridden, a.Remark, a.Edit})
	}
	return all, err
}

// Scopes are those that apply in env: the project, if there is one, and then the global one.
func Scopes(env paths.Env) (scopes []install.Scope) {
	found, _ := env.Scopes(nil, env.Dir) // without a home there is no global one
	for _, scope := range found {
		scopes = append(scopes, install.Scope(scope))
	}
	return scopes
}
