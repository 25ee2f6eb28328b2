package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/permissions"
)

type ruleReport struct {
	Action   string             `json:"action"`
	Resource string             `json:"resource"`
	Effect   permissions.Effect `json:"effect"`
	File     string             `json:"file"` // "" for a rule of the host's own
	Line     int                `json:"line"`
}

type decisionReport struct {
	Effect   permissions.Effect `json:"effect"`
	Action   string             `json:"action"`
	Resource string             `json:"resource"`
	Rule     ruleReport         `json:"rule"`
	Overrode []ruleReport       `json:"overrode"`
	Remark   string             `json:"remark,omitempty"`
	Edit     string             `json:"edit"`
}

// explainReport has the looser decision at its top level, as show does.
type explainReport struct {
	Agent string `json:"agent"`
	decisionReport
	Hosts    map[string]decisionReport `json:"hosts"`
	Findings []finding.Finding         `json:"findings"`
}

func (a *app) explainPermission(_ context.Context, cmd *cli.Command) error {
	args := cmd.Args().Slice()
	only, err := hostVersion(cmd)
	if err != nil {
		return err
	}
	setups, findings := access.Resolve(a.env, only)
	explanations, err := access.Explain(a.env, setups, args[0], args[1], cmd.Args().Get(2))
	if err != nil {
		return err
	}
	if a.json {
		report := explainReport{Agent: args[0], Hosts: map[string]decisionReport{}, Findings: a.shortened(findings)}
		for i, e := range explanations {
			decision := a.decisionReport(e)
			if report.Hosts[fmt.Sprintf("v%d", e.Host)] = decision; i == 0 || decision.Effect.Looser(report.Effect) {
				report.decisionReport = decision
			}
		}
		return a.printReport(report, findings)
	}
	call := args[0] + " " + args[1]
	if len(args) > 2 {
		call += fmt.Sprintf(" %q", args[2])
	}
	if len(explanations) == 2 && decidedAlike(explanations[0], explanations[1]) {
		a.printExplanation(call, "OpenCode 1 and 2", explanations[0])
		explanations = nil
	}
	for _, e := range explanations {
		a.printExplanation(call, access.HostName(e.Host), e)
	}
	a.printFindings(findings)
	return failOnError(findings)
}

func decidedAlike(a, b access.Explanation) bool {
	return a.Winner.Effect == b.Winner.Effect && a.Winner.Source == b.Winner.Source && a.Remark == b.Remark
}

func (a *app) decisionReport(e access.Explanation) decisionReport {
	reported := func(rule permissions.Rule) ruleReport {
		return ruleReport{rule.Action, rule.Resource, rule.Effect, a.shortened([]finding.Finding{{File: rule.Source.File}})[0].File, rule.Source.Line}
	}
	report := decisionReport{e.Winner.Effect, e.Action, e.Resource, reported(e.Winner), []ruleReport{}, e.Remark, e.Edit}
	for _, rule := range e.Overridden {
		report.Overrode = append(report.Overrode, reported(rule))
	}
	return report
}

func (a *app) printExplanation(call, hosts string, e access.Explanation) {
	a.out.Printf("%s: %s (%s)\n", terminal.Line(call), terminal.Painted{Colour: terminal.Bold, Text: string(e.Winner.Effect)}, hosts)
	report := a.decisionReport(e)
	var rows [][]string
	for i, rule := range slices.Concat(permissions.Rules{e.Winner}, e.Overridden) {
		role, source := "  wins", report.Rule
		if i > 0 {
			role, source = "  overrode", report.Overrode[i-1]
		}
		place := "OpenCode's default"
		if source.File != "" {
			place = finding.Place(source.File, source.Line)
		}
		rows = append(rows, []string{role, rule.String(), place})
	}
	a.out.Table(rows)
	a.out.Printf("%s\n", terminal.Line(strings.TrimSpace(e.Remark+" "+e.Edit)))
}
