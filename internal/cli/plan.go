package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

func scopeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "project", Usage: "work on this project's config"},
		&cli.BoolFlag{Name: "global", Usage: "work on your global config"},
	}
}

// changeFlags are those of every command that runs a plan.
func changeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "dry-run", Usage: "show the changes as a diff and write nothing"},
		&cli.BoolFlag{Name: "verbose", Usage: "name every file that changes"},
		followLinksFlag(),
	}
}

// followLinksFlag takes effect through the environment, where the servers look too.
func followLinksFlag() cli.Flag {
	return &cli.BoolFlag{Name: "follow-links", Usage: "also write through a repository's links that lead out of the project"}
}

// scope is the one that scopeFlags choose.
func (a *app) scope(cmd *cli.Command) (install.Scope, error) {
	putOffCollecting()
	switch {
	case cmd.Bool("project") && cmd.Bool("global"):
		return install.Scope{}, wrongUsage(cmd, "give --project or --global, not both")
	case cmd.Bool("project"):
		return install.ProjectScope(a.env)
	case cmd.Bool("global"):
		return install.GlobalScope(a.env)
	}
	return install.DefaultScope(a.env)
}

// runPlan applies what build plans or, with --dry-run, only builds it.
// It prints the plan of an install.Refusal, and no other.
func (a *app) runPlan(ctx context.Context, cmd *cli.Command, build func() (*install.Plan, error)) (plan *install.Plan, err error) {
	build = withHostAgents(cmd, build)
	if cmd.Bool("dry-run") {
		plan, err = planning.Preview(build)
	} else {
		plan, err = install.Run(ctx, a.env, strings.TrimPrefix(cmd.FullName(), "pantheon "), build)
	}
	var refusal *install.Refusal
	if errors.As(err, &refusal) {
		return nil, a.printRefusal(refusal)
	}
	return plan, err
}

// outcome is what a command says of its plan: a title, and the next step when files were changed.
type outcome struct{ title, next string }

// change runs and prints what step plans in the scope.
func (a *app) change(ctx context.Context, cmd *cli.Command, scope install.Scope, step func(*install.Plan) (outcome, error)) error {
	var said outcome
	plan, err := a.runPlan(ctx, cmd, func() (plan *install.Plan, err error) {
		plan = install.NewPlan(scope)
		said, err = step(plan)
		return plan, err
	})
	if err != nil {
		return err
	}
	return a.printPlan(cmd, plan, said.title, said.next)
}

// planReport is the JSON document of a plan. A command with more to say embeds it.
type planReport struct {
	Status   string            `json:"status"`
	Scope    string            `json:"scope"`
	DryRun   bool              `json:"dry_run"`
	Changed  bool              `json:"changed"`
	Backup   string            `json:"backup,omitempty"`
	Steps    []install.Step    `json:"steps"`
	Changes  []changeReport    `json:"changes"`
	Findings []finding.Finding `json:"findings"`
	Diff     string            `json:"diff,omitempty"`
}

type changeReport struct {
	File   string `json:"file"`
	Action string `json:"action"`
	Reason string `json:"reason"`
}

func (a *app) planReport(plan *install.Plan, dryRun bool) planReport {
	report := planReport{
		Status: statusOf(plan.Findings), Scope: plan.Scope.Name(), DryRun: dryRun, Backup: plan.Backup,
		Steps: append([]install.Step{}, plan.Steps...), Changes: []changeReport{}, Findings: a.shortened(plan.Findings),
	}
	for _, change := range plan.Changes() {
		report.Changes = append(report.Changes, changeReport{a.env.Short(change.Path), change.Action(), change.Reason})
	}
	report.Changed = len(report.Changes) > 0
	if dryRun {
		report.Diff = plan.Diff()
	}
	return report
}

// statusOf is "ok", "warning" or "error".
func statusOf(findings []finding.Finding) string {
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		if finding.Has(findings, severity) {
			return string(severity)
		}
	}
	return "ok"
}

// printPlan shows a plan under a title, and ends with next when files were changed.
// It returns errReported when the plan found an error.
func (a *app) printPlan(cmd *cli.Command, plan *install.Plan, title, next string) error {
	report := a.planReport(plan, cmd.Bool("dry-run"))
	if a.json {
		return a.printReport(report, plan.Findings)
	}
	a.printTitle(title)
	for _, step := range report.Steps {
		a.printDone(step.Verb, step.What)
	}
	if cmd.Bool("verbose") {
		for _, change := range report.Changes {
			a.out.Printf("  %-8s %s (%s)\n", change.Action, terminal.Line(change.File), terminal.Line(change.Reason))
		}
	}
	a.printFindings(plan.Findings)
	switch {
	case !report.Changed:
		next = "Nothing to change."
	case report.DryRun:
		a.out.Printf("%s", report.Diff)
		next = "Dry run: nothing was written. Run it again without --dry-run to apply this."
	}
	if finding.Has(plan.Findings, finding.Error) {
		next = "Correct the errors above and run it again. " + next
	}
	a.out.Printf("%s\n", a.out.Wrapped(0, next))
	return failOnError(plan.Findings)
}

// printReport prints a JSON document, and fails when its findings hold an error.
func (a *app) printReport(report any, findings []finding.Finding) error {
	if err := a.printJSON(report); err != nil {
		return err
	}
	return failOnError(findings)
}

func failOnError(findings []finding.Finding) error {
	if finding.Has(findings, finding.Error) {
		return errReported
	}
	return nil
}

func (a *app) printRefusal(refusal *install.Refusal) error {
	if a.json {
		report := a.planReport(refusal.Plan, true)
		report.Status = string(finding.Error)
		return errors.Join(a.printJSON(report), errReported)
	}
	a.out.Printf("%s", refusal.Plan.Diff())
	a.printFindings(refusal.Plan.Findings)
	return errors.New(refusal.Reason)
}
