package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/permissions"
)

type whoReport struct {
	Agents map[string]permissions.Effect `json:"agents"`
	Via    map[string][]string           `json:"via"`
	// Rules has the rule of each of the Agents, and Around the way of each that gets round its rules.
	Rules    map[string]ruleReport `json:"rules"`
	Around   map[string]reach.Way  `json:"around"`
	Findings []finding.Finding     `json:"findings,omitempty"`
}

func (a *app) whoMay(ctx context.Context, cmd *cli.Command) error {
	only, err := hostVersion(cmd)
	if err != nil {
		return err
	}
	setups, findings := access.Resolve(a.env, only)
	found, err := explain.Who(ctx, a.env, setups, cmd.Args().First(), cmd.Args().Get(1))
	if errors.Is(err, permissions.ErrUndecided) {
		return finding.AccessUndecided.New(err.Error())
	} else if err != nil {
		return err
	}
	report := whoReport{map[string]permissions.Effect{}, map[string][]string{}, map[string]ruleReport{}, map[string]reach.Way{}, a.shortened(findings)}
	var may, via, around [][]string
	for _, h := range found.May {
		report.Agents[h.Agent], report.Rules[h.Agent] = h.Rule.Effect, a.ruleReport(h.Rule)
		place := a.place(h.Rule.Source)
		if h.Saved {
			place = "a saved “always”"
		}
		h.Rule.Action = permissions.Key(h.Rule.Action)
		may = append(may, []string{"  " + h.Agent, string(h.Rule.Effect) + onlyOn(h.Only), h.Rule.String(), place})
	}
	for _, h := range found.Via {
		report.Via[h.Agent] = h.Chain
		via = append(via, []string{"  " + h.Agent, string(h.Rule.Effect) + onlyOn(h.Only), strings.Join(h.Chain, " → ")})
	}
	for _, h := range found.Around {
		report.Around[h.Agent] = h.Way
		around = append(around, []string{"  " + h.Agent, "may " + string(h.Way) + onlyOn(h.Only)})
	}
	if a.json {
		return a.printReport(report, findings)
	}
	call := reach.Describe(opencode.Call(reach.TargetOf(cmd.Args().First(), cmd.Args().Get(1))))
	if may == nil {
		a.out.Printf("No agent's rules let it use %s.\n", terminal.Line(call))
	}
	for i, rows := range [][][]string{may, via, around} {
		if rows != nil {
			a.printTitle([]string{"May use " + call, "Can have it done", "Can get round their rules"}[i])
			a.out.Table(rows)
		}
	}
	a.printFindings(findings)
	return failOnError(findings)
}
