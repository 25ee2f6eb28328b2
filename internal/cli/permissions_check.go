package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/changes"
	"github.com/pantheon/pantheon/internal/install/hostagents"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

type checkReport struct {
	Status   string            `json:"status"`
	Scope    string            `json:"scope"`
	Agents   int               `json:"agents"`
	Findings []finding.Finding `json:"findings"`
}

func (a *app) checkPermissions(ctx context.Context, cmd *cli.Command) error {
	format, err := formatOf(cmd, "github")
	if err != nil {
		return err
	}
	if cmd.IsSet("base") && cmd.String("base") == "" {
		return wrongUsage(cmd, "--base needs a git revision")
	}
	scope, err := a.checkedScope(cmd)
	if err != nil {
		return err
	}
	putOffCollecting()
	agents, findings, err := checkScope(ctx, scope, cmd.String("base"), cmd.Bool("allow-widening"))
	var cause finding.Finding
	if errors.As(err, &cause) {
		findings = append(findings, cause)
	} else if err != nil {
		return err
	}
	switch {
	case a.json:
		return a.printReport(checkReport{statusOf(findings), scope.Name(), agents, a.shortened(findings)}, findings)
	case format == "github":
		a.printAnnotations(findings)
	default:
		a.printFindings(findings)
	}
	others := hostagents.Titles(install.NewPlan(scope))
	switch unwaived := slices.DeleteFunc(slices.Clone(findings), isWidening); {
	case finding.Has(unwaived, finding.Error):
		a.out.Printf("Correct the errors above and check again.\n")
	case finding.Has(findings, finding.Error):
		a.out.Printf("Access is wider than at %s. If that is meant, give --allow-widening.\n", terminal.Line(cmd.String("base")))
	case agents == 0 && others != nil:
	case agents == 0:
		a.out.Printf("No %s agent declares mcp_tools, so there are no rules to check.\n", scope.Name())
	default:
		a.out.Printf("The %s rules match %s.\n", scope.Name(), phrase.Count(agents, "agent"))
	}
	if others != nil && !finding.Has(findings, finding.Error) {
		a.out.Printf("The agents of %s have no more than their tools.\n", phrase.List(others))
	}
	if p, err := policy.Load(opencode.Disk{}, scope.Root); err == nil && len(p.Rules) > 0 && !finding.Has(findings, finding.Error) {
		a.out.Printf("No rule allows a call that the policy forbids.\n")
	}
	return failOnError(findings)
}

// isWidening is true of what --allow-widening waives.
func isWidening(f finding.Finding) bool {
	return f.Is(finding.AccessWidened) || f.Is(finding.AccessUnjudged) || f.Is(finding.PolicyLoosened)
}

func changesSince(ctx context.Context, w *install.Workspace, base string, losses bool) ([]*changes.Group, error) {
	found, err := changes.Since(ctx, changes.Question{Plan: w.Plan, Drifts: len(w.Drift) > 0, Agents: w.Agents, Base: base, Losses: losses})
	return changes.Groups(found), err
}

// checkedScope never falls back from a project to the machine's global config.
func (a *app) checkedScope(cmd *cli.Command) (install.Scope, error) {
	if scopes := access.Scopes(a.env); len(scopes) > 0 && !scopes[0].Global && !cmd.Bool("global") {
		return scopes[0], nil
	}
	return a.scope(cmd)
}

func checkScope(ctx context.Context, scope install.Scope, base string, allowWidening bool) (agents int, _ []finding.Finding, _ error) {
	w, findings, err := access.Check(scope)
	if err != nil {
		return 0, nil, err
	}
	var groups []*changes.Group
	if base != "" {
		groups, err = changesSince(ctx, w, base, false)
	}
	for _, widened := range changes.Findings(groups) {
		if allowWidening && isWidening(widened) {
			widened.Severity = finding.Note
		}
		findings = append(findings, widened)
	}
	return len(w.Lock.Agents), hostagents.Check(scope, findings, false), err
}

// printAnnotations writes GitHub's workflow commands, whose paths start at the repository's root.
func (a *app) printAnnotations(findings []finding.Finding) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	root := a.env.Dir
	for !paths.Exists(filepath.Join(root, ".git")) {
		if root = filepath.Dir(root); root == filepath.Dir(root) {
			root = a.env.Dir
			break
		}
	}
	for _, f := range findings {
		level, place := strings.Replace(string(f.Severity), "note", "notice", 1), ""
		if file, inside := paths.Within(root, f.File); inside && f.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,", property.Replace(filepath.ToSlash(file)), max(f.Line, 1))
		}
		a.out.Printf("::%s %stitle=%s::%s\n", level, place, f.Code, data.Replace(strings.TrimSpace(f.Message+"\n"+f.Fix)))
	}
}
