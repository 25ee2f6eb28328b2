package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/hostagents"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/team"
)

func (a *app) agentChanges() []*cli.Command {
	flags := func(more ...cli.Flag) []cli.Flag { return slices.Concat(scopeFlags(), changeFlags(), more) }
	return []*cli.Command{{
		Name:        "grant",
		Usage:       "give an agent a server, or some of its tools",
		ArgsUsage:   "AGENT SERVER[:TOOL,TOOL]",
		Description: examples("pantheon agents grant hermes memory:memory_store", "pantheon agents grant build github"),
		Flags:       flags(),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			name, what := cmd.Args().First(), cmd.Args().Get(1)
			return a.changeTeam(ctx, cmd, func(state *owned.State) error { return team.Grant(state, name, what) }, func(state *owned.State) { team.ReportWithheld(state, name, what) })
		},
	}, {
		Name:        "revoke",
		Usage:       "take a server, or some of its tools, from an agent",
		ArgsUsage:   "AGENT SERVER[:TOOL,TOOL]",
		Description: examples("pantheon agents revoke hermes memory:memory_store", "pantheon agents revoke talos code-mode"),
		Flags:       flags(),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			name, what := cmd.Args().First(), cmd.Args().Get(1)
			return a.changeTeam(ctx, cmd, func(state *owned.State) error { return team.Revoke(state, name, what) }, func(state *owned.State) { team.ReportReopened(state, name, what) })
		},
	}, {
		Name:        "new",
		Usage:       "write an agent of your own, and put it on the team",
		ArgsUsage:   "NAME",
		Description: examples(`pantheon agents new scribe --description "Writes the manual"`, `pantheon agents new auditor --from themis --description "Reviews for security"`),
		Flags: flags(
			&cli.StringFlag{Name: "description", Usage: "`TEXT` that tells zeus when to call it"},
			&cli.StringFlag{Name: "from", Usage: "start from the rules and prompt of `AGENT`"},
		),
		Action: a.newAgent,
	}, {
		Name:        "model",
		Usage:       "choose the model of an agent, or of a tier of agents",
		ArgsUsage:   "[AGENT] [MODEL]",
		Description: examples("pantheon agents model athena acme/large", "pantheon agents model --fast acme/small --strong acme/large", "pantheon agents model athena --unset"),
		Flags: flags(
			&cli.StringFlag{Name: team.Fast, Usage: "the `MODEL` of the agents whose tier is fast"},
			&cli.StringFlag{Name: team.Strong, Usage: "the `MODEL` of the agents whose tier is strong"},
			&cli.BoolFlag{Name: "unset", Usage: "take back the agent's model, or with no AGENT both tiers'"},
		),
		Action: a.chooseModel,
	},
		a.switchCommand("agents", "disable", "take an agent off the team", "gaia", team.Switch),
		a.switchCommand("agents", "enable", "bring a disabled agent back", "gaia", team.Switch),
	}
}

func (a *app) switchCommand(parent, verb, usage, example string, flip func(_ *owned.State, name string, on bool) error) *cli.Command {
	return &cli.Command{
		Name: verb, Usage: usage, ArgsUsage: "NAME",
		Description: examples("pantheon " + parent + " " + verb + " " + example),
		Flags:       slices.Concat(scopeFlags(), changeFlags()),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			return a.changeTeam(ctx, cmd, func(state *owned.State) error { return flip(state, cmd.Args().First(), verb == "enable") })
		},
	}
}

// changeTeam makes a change, writes the rules that follow from it, and lets remarks look at the result.
func (a *app) changeTeam(ctx context.Context, cmd *cli.Command, change func(*owned.State) error, remarks ...func(*owned.State)) error {
	scope, err := a.scope(cmd)
	if err != nil {
		return err
	}
	return a.change(ctx, cmd, scope, func(plan *install.Plan) (said outcome, _ error) {
		said = outcome{scopeTitle(scope) + " team", restart(teamHosts(plan))}
		state, err := owned.Open(plan)
		if err != nil {
			return said, err
		}
		if err := hostagents.AsIfInstalled(state, change); err != nil {
			return said, err
		}
		if err := state.Save(); err != nil {
			return said, err
		}
		w, err := install.Open(plan)
		if err != nil {
			return said, err
		}
		if err := w.Finish(cmd.Args().Slice()[:min(1, cmd.Args().Len())]...); err != nil {
			return said, err
		}
		for _, remark := range remarks {
			remark(state)
		}
		return said, nil
	})
}

func (a *app) newAgent(ctx context.Context, cmd *cli.Command) error {
	if strings.TrimSpace(cmd.String("description")) == "" {
		return wrongUsage(cmd, "--description is needed: it tells zeus, and you, what the agent is for")
	}
	return a.changeTeam(ctx, cmd, func(state *owned.State) error {
		return team.New(state, cmd.Args().First(), cmd.String("from"), cmd.String("description"))
	})
}

func (a *app) chooseModel(ctx context.Context, cmd *cli.Command) error {
	name, model, tiers := cmd.Args().First(), cmd.Args().Get(1), map[string]string{}
	for _, tier := range []string{team.Fast, team.Strong} {
		if cmd.IsSet(tier) {
			tiers[tier] = cmd.String(tier)
		}
	}
	models := slices.Collect(maps.Values(tiers))
	if model != "" {
		models = append(models, model)
	}
	if name != "" && len(tiers) > 0 || cmd.Bool("unset") == (len(models) > 0) {
		return wrongUsage(cmd, "give AGENT and MODEL, or --fast and --strong, or --unset")
	}
	for _, model := range models {
		if err := team.CheckModel(model); err != nil {
			return wrongUsage(cmd, "%v", err)
		}
	}
	return a.changeTeam(ctx, cmd, func(state *owned.State) error {
		if name == "" {
			return team.SetTiers(state, tiers)
		}
		return team.SetModel(state, name, model)
	})
}
