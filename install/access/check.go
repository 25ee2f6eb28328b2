package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Check holds a scope's rules against its agents' files, from the scope's files alone.
// The workspace holds the files as an install would leave them.
func Check(scope install.Scope) (*install.Workspace, []finding.Finding, error) {
	w, err := install.Check(install.NewPlan(scope))
	if err != nil {
		return nil, nil, err
	}
	var found []finding.Finding
	for _, f := range w.Findings {
		// Notes tell what an install did.
		if f = f.Checked(); f.Severity != finding.Note {
			found = append(found, f)
		}
	}
	return w, append(found, drifted(w)...), nil
}

// InstallCommand is the command that installs in the scope, in backquotes.
func InstallCommand(scope install.Scope) string { return "`pantheon install --" + scope.Name() + "`" }

func drifted(w *install.Workspace) (found []finding.Finding) {
	drift := finding.RulesDrift.New("").WithFix("Run " + InstallCommand(w.Scope) + ".")
	var unwritten, misplaced []string
	moving := movingAgents(w.Drift)
	for _, d := range w.Drift {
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
