package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

func (a *app) agentsCommand() *cli.Command {
	return &cli.Command{
		Name:        "agents",
		Usage:       "list the agents, and change who is on the team and what each has",
		Description: examples("pantheon agents list", "pantheon agents grant hermes memory:memory_store"),
		Commands: append([]*cli.Command{{
			Name:        "list",
			Usage:       "show every agent with its model, source and description",
			Description: examples("pantheon agents list", "pantheon agents list --global --json"),
			Flags:       scopeFlags(),
			Action:      a.listAgents,
		}, {
			Name:        "eject",
			Usage:       "copy a pack's agent, or the built-in policy.yml, to edit it",
			ArgsUsage:   "NAME",
			Description: examples("pantheon agents eject hermes", "pantheon agents eject policy.yml"),
			Flags:       slices.Concat(scopeFlags(), changeFlags(), []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "replace the file if it exists"}}),
			Action:      a.ejectAgent,
		}}, a.agentChanges()...),
	}
}

type agentReport struct {
	Name        string            `json:"name"`
	Mode        string            `json:"mode"`
	Model       string            `json:"model"`
	Description string            `json:"description"`
	Source      install.Origin    `json:"source"`
	File        string            `json:"file"`
	Installed   bool              `json:"installed"`
	Edited      bool              `json:"edited"`
	Disabled    bool              `json:"disabled"`
	Allowlist   install.Allowlist `json:"mcp_tools"`
}

func (r agentReport) sourceText() string {
	text := r.File
	switch r.Source {
	case install.Builtin:
		text = "built-in"
	case install.Plugin, owned.Remote:
		text = string(r.Source)
	case install.Host:
		text = "OpenCode"
	}
	if r.Edited {
		text += " (copy edited)"
	}
	if r.Disabled {
		text += " (disabled)"
	} else if !r.Installed {
		text += " (not installed)"
	}
	return text
}

func (a *app) listAgents(_ context.Context, cmd *cli.Command) error {
	scope, err := a.scope(cmd)
	if err != nil {
		return err
	}
	plan := install.NewPlan(scope)
	agents, err := install.ListAgents(plan)
	if err != nil {
		return err
	}
	var reports []agentReport
	rows, next := [][]string{{"AGENT", "MODE", "SOURCE", "MODEL", "DESCRIPTION"}}, "`pantheon agents --help` shows how to change them."
	state, err := owned.Open(plan)
	if err != nil {
		return err
	}
	setups := state.OnMachine()
	said := func(agent, key string) string {
		return cmp.Or(setups[0].TextOf(agent, key), setups[1].TextOf(agent, key))
	}
	for _, agent := range agents {
		report := agentReport{agent.Name, agent.Mode, said(agent.Name, "model"), cmp.Or(agent.Description, said(agent.Name, "description")), agent.Origin, agent.File, agent.Installed, agent.Edited, agent.Disabled, agent.Allowlist}
		if agent.File != "" {
			report.File = a.env.Short(agent.File)
		}
		if !agent.Installed && !agent.Disabled {
			next = "Run `pantheon install` to add those that are not installed."
		}
		reports, rows = append(reports, report), append(rows, []string{report.Name, report.Mode, report.sourceText(), cmp.Or(report.Model, "default"), report.Description})
	}
	if a.json {
		return a.printReport(struct {
			Scope    string            `json:"scope"`
			Agents   []agentReport     `json:"agents"`
			Findings []finding.Finding `json:"findings"`
		}{scope.Name(), reports, a.shortened(plan.Findings)}, plan.Findings)
	}
	a.out.Table(terminal.Fitted(rows))
	a.printFindings(plan.Findings)
	a.out.Printf("%s\n", next)
	return failOnError(plan.Findings)
}

func (a *app) ejectAgent(ctx context.Context, cmd *cli.Command) error {
	scope, err := a.scope(cmd)
	if err != nil {
		return err
	}
	return a.change(ctx, cmd, scope, func(plan *install.Plan) (outcome, error) {
		w, err := install.Open(plan)
		if err != nil {
			return outcome{}, err
		}
		again := "pantheon install"
		// A first install would take the ejected file for a team of the user's own.
		if w.Lock.Choices == nil {
			again += " --builtin"
		}
		file, err := w.Eject(cmd.Args().First(), cmd.Bool("force"))
		return outcome{scopeTitle(scope) + " agent: " + a.env.Short(file), "Edit it, then run `" + again + "`."}, err
	})
}
