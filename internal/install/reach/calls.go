package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Check is one question that a host puts to the rules, and its answer.
type Check struct {
	Use
	// Overridden are the other rules that match, the latest first.
	Overridden permissions.Rules
	// Remark says what decided, where that is none of the agent's rules.
	Remark string
}

// Attempt is an agent's use of the action with some key, on a command line, a path, or anything else.
type Attempt struct {
	Agent string
	// Delegated says that another agent has handed it the work.
	Delegated bool
	Target
}

// GatesOf are those that an attempt must pass.
func (t *Team) GatesOf(a Attempt) permissions.Gates {
	if a.Delegated {
		return t.Delegated(a.Agent)
	}
	return t.Gates(a.Agent)
}

// Judge gives each check that the host makes for an attempt, in order. There is at least one.
func (t *Team) Judge(site opencode.Site, a Attempt) (checks []Check, _ error) {
	gates := t.GatesOf(a)
	calls, err := site.Checks(t.Host, a.Action, a.Resource)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		checks = append(checks, t.check(gates, call.On(t.Host)))
	}
	name := t.Host.Action(a.Action)
	if a.Action == action.Delegate && checks[0].Rule.Effect != permissions.Deny {
		if why := t.whyNoWork(a); why != "" {
			checks[0].Overridden = slices.Insert(checks[0].Overridden, 0, checks[0].Rule)
			checks[0].Rule, checks[0].Remark = permissions.Rule{Action: name, Resource: a.Resource, Effect: permissions.Deny}, why
		}
	}
	// A tool that is not offered cannot be used even for what no check would see.
	if own := slices.ContainsFunc(checks, func(c Check) bool { return c.Action == name }); !own && a.Action == action.Shell {
		if !gates[0].Offers(name) {
			return append(checks, t.check(gates, opencode.Call{Action: name, Resource: permissions.Any})), nil
		}
		checks = append(checks, Check{Use: Use{opencode.Call{Action: name, Resource: a.Resource}, permissions.Allow.For(permissions.Any)}, Remark: "The host sees no command in this line, so it asks no rule."})
	}
	if checks == nil {
		checks = []Check{{Use: Use{opencode.Call{Action: name, Resource: a.Resource}, permissions.Allow.For(permissions.Any)}, Remark: "That lies inside the project, so the host asks no rule."}}
	}
	return checks, nil
}

func (t *Team) whyNoWork(a Attempt) string {
	switch {
	case t.Depth < 1 || a.Delegated && t.Depth < 2:
		return fmt.Sprintf("subagent_depth is %d, so the work cannot be handed on.", t.Depth)
	case isPattern(a.Resource) || t.TakesWork(a.Resource):
		return ""
	case t.Agents[a.Resource] == nil:
		return fmt.Sprintf("There is no agent %q%s.", a.Resource, suggest.Hint(a.Resource, t.names))
	}
	return t.Host.String() + " hands no work to a primary agent."
}

func (t *Team) check(gates permissions.Gates, call opencode.Call) Check {
	c := Check{Use: Use{call, gates.Decide(call.Action, call.Resource)}}
	own := gates[0].Decide(call.Action, call.Resource)
	saved := slices.IndexFunc(t.saved, func(r permissions.Rule) bool { return r.Matches(call.Action, call.Resource) })
	switch {
	case c.Rule.Effect == permissions.Ask && saved >= 0:
		c.Rule, c.Remark = t.saved[saved], "The rules ask, but someone has answered “always” on this machine; `check` ignores that."
	case c.Rule != own && slices.Contains(t.Policies, c.Rule):
		c.Remark = "That is one of OpenCode's `policies`, which no agent's rule lifts."
	case c.Rule != own:
		c.Remark = "An agent loses that when it is delegated to."
	}
	for _, rule := range slices.Backward(gates[0]) {
		if rule != c.Rule && rule.Matches(call.Action, call.Resource) {
			c.Overridden = append(c.Overridden, rule)
		}
	}
	return c
}

// Strictest is the check that decides: the first of those with the strictest answer.
func Strictest(checks []Check) Check {
	strictest := checks[0]
	for _, c := range checks {
		if strictest.Rule.Effect.Looser(c.Rule.Effect) {
			strictest = c
		}
	}
	return strictest
}

// Saved reports whether a rule is an approval that LoadSaved found.
func (t *Team) Saved(rule permissions.Rule) bool { return slices.Contains(t.saved, rule) }

// LoadSaved reads what OpenCode 2 keeps of the answer "always" for a project, which it knows by its folder or first commit.
// Only Judge takes these into account, since they hold on one machine.
func (t *Team) LoadSaved(ctx context.Context, site opencode.Site) error {
	type approval struct {
		project, folder string
		rule            permissions.Rule
	}
	file := site.HostDatabase()
	if t.Host == permissions.V1 || file == "" {
		return nil
	}
	all, err := database.Inspect(file, func(conn *sqlite.Conn) ([]approval, error) {
		// OpenCode 1's table of that name has other columns.
		if saves, err := database.HasColumn(conn, "permission", "resource"); !saves {
			return nil, err
		}
		return database.Rows(conn, `SELECT project_id, worktree, action, resource FROM permission LEFT JOIN project ON project.id = project_id`, func(row *sqlite.Stmt) approval {
			return approval{row.ColumnText(0), row.ColumnText(1), permissions.Rule{Action: row.ColumnText(2), Resource: row.ColumnText(3), Effect: permissions.Allow, Source: permissions.Source{File: file}}}
		})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var first []byte
	if len(all) > 0 && site.Repository != "" {
		first, _ = git.Output(ctx, site.Env, 1<<20, "rev-list", "--max-parents=0", "HEAD") // there may be no commit yet
	}
	for _, a := range all {
		if slices.Contains(strings.Fields(string(first)), a.project) || paths.Same(a.folder, cmp.Or(site.Repository, site.Dir)) {
			t.saved = append(t.saved, a.rule)
		}
	}
	return err
}
