package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Check holds a scope's rules against its agents' files and its policy, from the repository's
// files alone, in the scope's root and in each subfolder with settings of its own.
// The workspace holds the files as an install would leave them.
func Check(scope install.Scope) (*install.Workspace, []finding.Finding, error) {
	var (
		w        *install.Workspace
		found    []finding.Finding
		rulesErr error
		rules    sync.WaitGroup
	)
	// The policy is judged meanwhile, and needs the plan only to word a breach's remedy.
	rules.Go(func() { w, found, rulesErr = checkRules(scope) })
	folders, err := reach.Folders(context.Background(), scope)
	breaches, mendable := policy.CheckFolders(scope, opencode.Disk{}, folders, func(agent string) bool {
		rules.Wait()
		return rulesErr == nil && slices.ContainsFunc(w.Drift, func(d install.Drift) bool { return d.Agent == agent || d.Agent == "" })
	})
	rules.Wait()
	if err := cmp.Or(rulesErr, err); err != nil {
		return nil, nil, err
	}
	// A breach that an install would mend is the cause of a drift that lacks only limits.
	drift := drifted(w, func(d install.Drift) bool {
		return mendable && len(d.Extra) == 0 && !slices.ContainsFunc(d.Missing, func(r permissions.Rule) bool { return r.Effect == permissions.Allow })
	})
	found = append(found, drift...)
	for _, folder := range folders[1:] {
		for _, f := range checkFolder(w, folder) {
			if !slices.Contains(found, f) {
				found = append(found, f)
			}
		}
	}
	return w, append(found, breaches...), nil
}

func checkRules(scope install.Scope) (*install.Workspace, []finding.Finding, error) {
	w, err := install.Check(install.NewPlan(scope))
	if err != nil {
		return nil, nil, err
	}
	return w, weighed(w.Findings), nil
}

// weighed leaves out the notes, which tell what an install did.
func weighed(findings []finding.Finding) (found []finding.Finding) {
	for _, f := range findings {
		if f = f.Checked(); f.Severity != finding.Note {
			found = append(found, f)
		}
	}
	return found
}

// checkFolder holds a subfolder to the project's agents, or to its own if Pantheon is installed there too.
func checkFolder(w *install.Workspace, folder string) (found []finding.Finding) {
	scope := install.Scope{Env: w.Scope.Env, Root: planning.Abs(w.Scope, folder)}
	var own []*install.Agent
	if paths.Exists(scope.LockPath()) {
		inner, findings, err := checkRules(scope)
		if cause, known := errors.AsType[finding.Finding](err); known {
			return []finding.Finding{cause}
		} else if err != nil {
			return []finding.Finding{finding.Failed.At(scope.Root, 0, err.Error())}
		}
		found, own = slices.Concat(findings, drifted(inner, nil)), inner.Agents
	}
	outer, loader := *w, &opencode.Loader{Files: w.Plan}
	outer.Agents = slices.DeleteFunc(slices.Clone(w.Agents), func(a *install.Agent) bool {
		return slices.ContainsFunc(own, func(other *install.Agent) bool { return other.Name == a.Name && other.Managed })
	})
	var setups []*opencode.Setup
	for _, host := range opencode.Hosts() {
		setups = append(setups, loader.ResolvePlaces(host, reach.Places(w.Scope, host, folder)))
	}
	for _, problem := range Problems(setups) {
		if _, inside := paths.Within(scope.Root, problem.File); inside && !problem.Is(finding.V2KeyOnV1) {
			found = append(found, problem.WithSeverity(finding.Warning))
		}
	}
	for _, f := range weighed(outer.Compare(Starting(setups))) {
		// A subfolder may narrow, and what is wrong in the root has been said.
		if _, inside := paths.Within(scope.Root, f.File); inside && !f.Is(finding.AccessShort) {
			found = append(found, f)
		}
	}
	return found
}

// InstallCommand is the command that installs in the scope, in backquotes.
func InstallCommand(scope install.Scope) string { return "`pantheon install --" + scope.Name() + "`" }

func drifted(w *install.Workspace, explained func(install.Drift) bool) (found []finding.Finding) {
	drift := finding.RulesDrift.New("").WithFix("Run " + InstallCommand(w.Scope) + ".")
	var unwritten, misplaced []string
	moving := movingAgents(w.Drift)
	for _, d := range w.Drift {
		if explained != nil && explained(d) {
			continue
		}
		source := sourceOf(w, d.Agent)
		// An invalid list loses its grants, and that is no second problem.
		if source != "" && slices.ContainsFunc(w.Findings, func(f finding.Finding) bool { return f.File == source && f.Severity == finding.Error }) {
			continue
		}
		whose := d.Agent
		if whose == "" {
			whose = "the top level"
		}
		if moving[d.Agent] {
			misplaced = append(misplaced, whose)
			continue
		}
		if drift.File, drift.Line = d.File, d.Line; d.Line == 0 {
			unwritten = append(unwritten, whose)
			continue
		}
		drift.Message = "the rules of " + whose + " " + difference(d)
		if source != "" {
			drift.Message += ", against " + w.Scope.Env.Short(source)
		}
		found = append(found, drift)
	}
	if len(unwritten) > 0 {
		drift.File, drift.Line, drift.Message = w.Main().Path, 0, "has no rules for "+phrase.List(unwritten)
		found = append(found, drift)
	}
	if len(misplaced) > 0 {
		drift.Code, drift.File, drift.Line = finding.RulesMisplaced.Code, w.Main().Path, 0
		drift.Message = "now calls for another form or file for the rules of " + phrase.List(misplaced)
		found = append(found, drift)
	}
	return found
}

// movingAgents are those whose rules an install would take out in one place and write in another.
func movingAgents(drifts []install.Drift) map[string]bool {
	leaves, arrives, moving := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, d := range drifts {
		if d.Line == 0 || len(d.Missing) > 0 {
			arrives[d.Agent] = true
		} else if len(d.Extra) > 0 {
			leaves[d.Agent] = true
		}
		moving[d.Agent] = leaves[d.Agent] && arrives[d.Agent]
	}
	return moving
}

func sourceOf(w *install.Workspace, agent string) string {
	if at := slices.IndexFunc(w.Agents, func(a *install.Agent) bool { return a.Name == agent }); at >= 0 {
		return w.Agents[at].File
	}
	return ""
}

func difference(d install.Drift) string {
	quoted := func(rules permissions.Rules) string {
		const most = 4
		var texts []string
		for i, rule := range rules {
			if i == most && len(rules) > most+1 {
				return phrase.List(append(texts, fmt.Sprintf("%d more", len(rules)-most)))
			}
			texts = append(texts, fmt.Sprintf("`%s`", rule))
		}
		return phrase.List(texts)
	}
	var parts []string
	if len(d.Missing) > 0 {
		parts = append(parts, "lack "+quoted(d.Missing))
	}
	if len(d.Extra) > 0 {
		parts = append(parts, "have "+quoted(d.Extra))
	}
	if len(parts) == 0 {
		return "are in the wrong order"
	}
	return strings.Join(parts, " and ")
}
