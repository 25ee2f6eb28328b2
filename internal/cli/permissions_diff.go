package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/changes"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/permissions"
)

type diffReport struct {
	Base   string        `json:"base"`
	Widens bool          `json:"widens"`
	Causes []causeReport `json:"causes"`
}

type causeReport struct {
	Kind    changes.Kind   `json:"kind"`
	Cause   string         `json:"cause"`
	File    string         `json:"file"`
	Line    int            `json:"line"`
	Effects []effectReport `json:"effects"`
}

type effectReport struct {
	Kind    changes.Kind       `json:"kind"`
	Agents  []string           `json:"agents"`
	Calls   []string           `json:"calls"`
	From    permissions.Effect `json:"from"`
	To      permissions.Effect `json:"to"`
	Through []string           `json:"through,omitempty"`
	Only    string             `json:"only,omitempty"`
	Folder  string             `json:"folder,omitempty"`
	Windows bool               `json:"windows_only,omitempty"`
}

// diffPermissions only tells: to fail on a widening is check's job.
func (a *app) diffPermissions(ctx context.Context, cmd *cli.Command) error {
	format, err := formatOf(cmd, "markdown")
	if err != nil {
		return err
	}
	base := cmd.String("base")
	if base == "" {
		return wrongUsage(cmd, "--base needs a git revision, such as HEAD or origin/main")
	}
	scope, err := a.checkedScope(cmd)
	if err != nil {
		return err
	}
	w, err := install.Check(install.NewPlan(scope))
	if err != nil {
		return err
	}
	groups, err := changesSince(ctx, w, base, true)
	if err != nil {
		return err
	}
	widens := slices.ContainsFunc(groups, func(g *changes.Group) bool { return g.Kind != changes.Loss })
	verdict := "No agent's access has changed since " + base + "."
	if widens {
		verdict = "Access is wider than at " + base + ", or may be."
	} else if len(groups) > 0 {
		verdict = "Access is only narrower than at " + base + "."
	}
	switch {
	case a.json:
		return a.printJSON(a.diffReport(base, widens, groups))
	case format == "markdown":
		a.printMarkdownDiff(verdict, groups)
		return nil
	}
	for _, g := range groups {
		a.printTitle(strings.TrimPrefix(finding.Place(a.shortFile(g.At.File), g.At.Line)+": ", ": ") + g.Cause)
		for _, line := range diffLines(g) {
			a.printWrapped("  "+line[0]+" ", line[1])
		}
	}
	a.out.Printf("%s\n", terminal.Line(verdict))
	return nil
}

// diffLines are a sign and a sentence for each thing that a cause does.
func diffLines(g *changes.Group) (lines [][2]string) {
	switch g.Kind {
	case changes.Unjudged:
		lines = append(lines, [2]string{"!", "no rule says what that does, so read it"})
	case changes.Loosened:
		lines = append(lines, [2]string{"!", "check no longer holds the team to it"})
	}
	for _, e := range g.Effects {
		lines = append(lines, [2]string{map[changes.Kind]string{changes.Gain: "+", changes.Loss: "-"}[e.Kind], e.String()})
	}
	return lines
}

func (a *app) diffReport(base string, widens bool, groups []*changes.Group) diffReport {
	report := diffReport{base, widens, []causeReport{}}
	for _, g := range groups {
		cause := causeReport{g.Kind, g.Cause, a.shortFile(g.At.File), g.At.Line, []effectReport{}}
		for _, e := range g.Effects {
			cause.Effects = append(cause.Effects, effectReport{e.Kind, e.Agents, e.Calls, e.From, e.To, e.Through, hostKey(e.Only), e.Folder, e.Windows})
		}
		report.Causes = append(report.Causes, cause)
	}
	return report
}

func (a *app) printMarkdownDiff(verdict string, groups []*changes.Group) {
	a.out.Printf("**%s**\n", markdownText(verdict))
	if len(groups) > 0 {
		a.out.Printf("\n| | Where | Cause | Effect |\n| --- | --- | --- | --- |\n")
	}
	for _, g := range groups {
		var effects []string
		for _, line := range diffLines(g) {
			effects = append(effects, markdownText(line[1]))
		}
		label := map[changes.Kind]string{changes.Gain: "**wider**", changes.Loosened: "**wider**", changes.Loss: "narrower"}[g.Kind]
		a.out.Printf("| %s | %s | %s | %s |\n", cmp.Or(label, "**not judged**"), markdownText(finding.Place(a.shortFile(g.At.File), g.At.Line)),
			markdownText(strings.ReplaceAll(g.Cause, "`", "")), strings.Join(effects, "<br>"))
	}
}
