package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
)

func (a *app) agentsCommand() *cli.Command {
	return &cli.Command{
		Name:        "agents",
		Usage:       "list the agents, or copy a built-in one out for editing",
		Description: examples("pantheon agents list", "pantheon agents eject hermes"),
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "show every agent and its source",
			Description: examples("pantheon agents list", "pantheon agents list --global --json"),
			Flags:       scopeFlags(),
			Action:      a.listAgents,
		}, {
			Name:        "eject",
			Usage:       "copy a built-in agent to the source folder, to edit it",
			ArgsUsage:   "NAME",
			Description: examples("pantheon agents eject hermes", "pantheon agents eject zeus --project"),
			Flags:       slices.Concat(scopeFlags(), changeFlags(), []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "replace the file if it exists"}}),
			Action:      a.ejectAgent,
		}},
	}
}

type agentReport struct {
	Name        string            `json:"name"`
	Mode        string            `json:"mode"`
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
	case install.Plugin:
		text = "plugin"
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
	rows, next := [][]string{{"AGENT", "MODE", "SOURCE"}}, "To change a built-in one, run `pantheon agents eject NAME`."
	for _, agent := range agents {
		report := agentReport{agent.Name, agent.Mode, agent.Description, agent.Origin, agent.File, agent.Installed, agent.Edited, agent.Disabled, agent.Allowlist}
		if agent.File != "" {
			report.File = a.env.Short(agent.File)
		}
		if !agent.Installed && !agent.Disabled {
			next = "Run `pantheon install` to add those that are not installed."
		}
		reports, rows = append(reports, report), append(rows, []string{report.Name, report.Mode, report.sourceText()})
	}
	if a.json {
		return a.printReport(struct {
			Scope    string            `json:"scope"`
			Agents   []agentReport     `json:"agents"`
			Findings []finding.Finding `json:"findings"`
		}{scope.Name(), reports, a.shortened(plan.Findings)}, plan.Findings)
	}
	a.out.Table(rows)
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
