package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode/action"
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
	Checks   []checkedCall      `json:"checks"`
	NearMiss string             `json:"near_miss,omitempty"`
}

// checkedCall is one of the host's checks.
type checkedCall struct {
	Action   string             `json:"action"`
	Resource string             `json:"resource"`
	Effect   permissions.Effect `json:"effect"`
	Rule     ruleReport         `json:"rule"`
}

// explainReport has the looser decision at its top level, as show does.
type explainReport struct {
	Agent string `json:"agent"`
	decisionReport
	Hosts    map[string]decisionReport `json:"hosts"`
	Findings []finding.Finding         `json:"findings"`
}

func (a *app) explainPermission(ctx context.Context, cmd *cli.Command) error {
	args := cmd.Args().Slice()
	only, err := hostVersion(cmd)
	if err != nil {
		return err
	}
	setups, findings := access.Resolve(a.env, only)
	explanations, err := explain.Ask(ctx, a.env, setups, explain.Question{Agent: args[0], Tool: args[1], Resource: cmd.Args().Get(2), Delegated: cmd.Bool("delegated")})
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

func decidedAlike(a, b explain.Answer) bool {
	return a.Remark == b.Remark && a.NearMiss == b.NearMiss && slices.EqualFunc(a.Checks, b.Checks, func(x, y reach.Check) bool {
		return x.Rule.Effect == y.Rule.Effect && x.Rule.Source == y.Rule.Source && reach.Describe(x.Call) == reach.Describe(y.Call)
	})
}

func (a *app) ruleReport(rule permissions.Rule) ruleReport {
	return ruleReport{rule.Action, rule.Resource, rule.Effect, a.shortFile(rule.Source.File), rule.Source.Line}
}

func (a *app) decisionReport(e explain.Answer) decisionReport {
	report := decisionReport{e.Rule.Effect, e.Action, e.Resource, a.ruleReport(e.Rule), []ruleReport{}, e.Remark, e.Edit, nil, e.NearMiss}
	for _, rule := range e.Overridden {
		report.Overrode = append(report.Overrode, a.ruleReport(rule))
	}
	for _, c := range e.Checks {
		report.Checks = append(report.Checks, checkedCall{c.Action, c.Resource, c.Rule.Effect, a.ruleReport(c.Rule)})
	}
	return report
}

func (a *app) printExplanation(call, hosts string, e explain.Answer) {
	a.out.Printf("%s: %s (%s)\n", terminal.Line(call), terminal.Painted{Colour: terminal.Bold, Text: string(e.Rule.Effect)}, hosts)
	var rows [][]string
	for _, c := range e.Checks {
		// One check of just what was asked is the heading.
		if len(e.Checks) > 1 || c.Resource != permissions.Any && c.Action != action.ReadResource && !strings.HasPrefix(c.Resource, "mcp:") && !strings.HasSuffix(call, strconv.Quote(c.Resource)) {
			rows = append(rows, []string{"  checks", reach.Describe(c.Call) + " → " + string(c.Rule.Effect), a.place(c.Rule.Source)})
		}
	}
	rows = append(rows, []string{"  wins", e.Rule.String(), a.place(e.Rule.Source)})
	for _, rule := range e.Overridden {
		rows = append(rows, []string{"  overrode", rule.String(), a.place(rule.Source)})
	}
	a.out.Table(rows)
	if e.NearMiss != "" {
		a.out.Printf("Near miss: %s\n", terminal.Line(e.NearMiss))
	}
	if advice := strings.TrimSpace(e.Remark + " " + e.Edit); advice != "" {
		a.out.Printf("%s\n", a.out.Wrapped(0, terminal.Line(advice)))
	}
}
