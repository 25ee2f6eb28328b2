package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/doctor"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

func (a *app) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "find out why something does not work: hosts, entries, servers, rules and data",
		Description: examples("pantheon doctor", "pantheon doctor --all", "pantheon doctor --config-only", "pantheon doctor --fix --dry-run"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "fix", Usage: "mend what is safe to mend, after a backup"},
			&cli.BoolFlag{Name: "dry-run", Usage: "with --fix, show the changes as a diff and write nothing"},
			&cli.BoolFlag{Name: "all", Usage: "also start or contact the servers that are not Pantheon's"},
			&cli.BoolFlag{Name: "config-only", Usage: "judge OpenCode's files, whether or not Pantheon is installed"},
			&cli.StringFlag{Name: "opencode-bin", TakesFile: true, Usage: "judge for the OpenCode at `PATH` alone"},
			&cli.DurationFlag{Name: "timeout", Value: doctor.DefaultLimit, Usage: "give a server this `TIME` to answer"},
			&cli.StringFlag{Name: "target", TakesFile: true, Usage: "the same as -C `DIR`"},
		},
		Action: interruptible(a.doctor),
	}
}

type doctorReport struct {
	SchemaVersion int               `json:"schema_version"`
	Status        string            `json:"status"`
	Findings      []finding.Finding `json:"findings"`
	Hosts         []hostReport      `json:"hosts"`
	Servers       []handshakeReport `json:"servers"`
	Fixes         []planReport      `json:"fixes,omitempty"`
}

type handshakeReport struct {
	Name    string `json:"name"`
	Tools   int    `json:"tools"`
	StartMS int64  `json:"start_ms"`
}

func (a *app) doctor(ctx context.Context, cmd *cli.Command) (err error) {
	if cmd.Duration("timeout") <= 0 {
		return wrongUsage(cmd, "--timeout is a time above zero, such as 30s")
	}
	if target := cmd.String("target"); target != "" {
		if a.env, err = paths.FromProcess(a.env.Abs(target)); err != nil {
			return err
		}
	}
	hosts := doctor.FindHosts(ctx, a.env, cmd.String("opencode-bin"))
	options := doctor.Options{All: cmd.Bool("all"), Limit: cmd.Duration("timeout")}
	examine := doctor.Examine
	if cmd.Bool("config-only") {
		examine = doctor.ExamineConfig
	}
	report := examine(ctx, a.env, hosts, options)
	var fixes []planReport
	if cmd.Bool("fix") && len(report.Fixable) > 0 {
		var refused []finding.Finding
		if fixes, refused, err = a.fix(ctx, cmd, report.Fixable); err != nil {
			return err
		}
		if len(fixes) > 0 && !cmd.Bool("dry-run") {
			report = examine(ctx, a.env, hosts, options)
		}
		report.Findings = append(refused, report.Findings...)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if a.json {
		return a.printReport(a.doctorReport(report, fixes), report.Findings)
	}
	a.printFixes(fixes)
	a.printExamination(report)
	a.out.Printf("%s\n", verdict(report.Findings, fixes))
	return failOnError(report.Findings)
}

func (a *app) fix(ctx context.Context, cmd *cli.Command, scopes []install.Scope) (fixes []planReport, refused []finding.Finding, _ error) {
	for _, scope := range scopes {
		plan, err := a.runPlan(ctx, cmd, func() (*install.Plan, error) { return doctor.Fix(scope, os.Args[0]) })
		var cause finding.Finding
		switch {
		case errors.As(err, &cause):
			refused = append(refused, cause)
		case err != nil:
			return nil, nil, err
		case len(plan.Changes()) > 0:
			fixes = append(fixes, a.planReport(plan, cmd.Bool("dry-run")))
		}
	}
	return fixes, refused, nil
}

func (a *app) doctorReport(report doctor.Report, fixes []planReport) doctorReport {
	document := doctorReport{1, statusOf(report.Findings), a.shortened(report.Findings), []hostReport{}, []handshakeReport{}, fixes}
	for _, host := range report.Hosts {
		document.Hosts = append(document.Hosts, hostReport{host.Path, host.Version})
	}
	for _, server := range report.Servers {
		document.Servers = append(document.Servers, handshakeReport{server.Name, len(server.Tools), server.Took.Milliseconds()})
	}
	return document
}

func (a *app) printDone(verb, text string) {
	a.printLabelled(terminal.Painted{Colour: terminal.Green, Text: verb}, text)
}

func (a *app) printFixes(fixes []planReport) {
	for _, fix := range fixes {
		a.out.Printf("%s\n", terminal.Painted{Colour: terminal.Bold, Text: "Mending the " + fix.Scope + " install"})
		for _, step := range fix.Steps {
			a.printDone(step.Verb, step.What)
		}
		a.out.Printf("%s", fix.Diff)
	}
}

func (a *app) printExamination(report doctor.Report) {
	var hosts []string
	for _, host := range report.Hosts {
		hosts = append(hosts, host.Version+" ("+a.env.Short(host.Path)+")")
	}
	title := "No OpenCode"
	if hosts != nil {
		title = "OpenCode " + phrase.List(hosts)
	}
	a.printTitle(title)
	for _, server := range report.Servers {
		a.printDone("ok", fmt.Sprintf("%-21s %-9s %d ms", server.Name, phrase.Count(len(server.Tools), "tool"), server.Took.Milliseconds()))
	}
	if report.Vision != "" {
		a.printDone("ok", "vision asks "+report.Vision)
	}
	if report.Agents > 0 && !finding.Has(report.Findings, finding.Error) {
		a.printDone("ok", phrase.Count(report.Agents, "agent")+": no more of Pantheon's servers than mcp_tools gives")
	}
	a.printFindings(report.Findings)
}

func verdict(findings []finding.Finding, fixes []planReport) string {
	var counts []string
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		if n := finding.Count(findings, severity); n > 0 {
			counts = append(counts, phrase.Count(n, string(severity)))
		}
	}
	text := "No problem found."
	if counts != nil {
		text = "Found " + strings.Join(counts, " and ") + "."
	}
	switch {
	case len(fixes) > 0 && fixes[0].DryRun:
		return text + " Dry run: nothing was written."
	case len(fixes) > 0:
		return text + " Restart OpenCode. Undo the changes with `pantheon restore`."
	}
	return text
}
