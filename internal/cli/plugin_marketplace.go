package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

func (a *app) marketplaceCommand() *cli.Command {
	return &cli.Command{
		Name:        "marketplace",
		Usage:       "keep the list of marketplaces that plugins are installed from",
		Description: examples("pantheon plugin marketplace add anthropics/claude-plugins-official", "pantheon plugin marketplace list"),
		Commands: []*cli.Command{{
			Name:        "add",
			Usage:       "add a marketplace, for all your projects",
			ArgsUsage:   "FOLDER | GIT-URL[#REF] | OWNER/REPO",
			Description: examples("pantheon plugin marketplace add ./our-plugins", "pantheon plugin marketplace add git@example.com:team/plugins.git#stable"),
			Flags:       changeFlags(),
			Action: a.changeMarketplaces("See its plugins with `pantheon plugin list --available`.",
				func(ctx context.Context, job *plugins.Job, args []string) error {
					return job.AddMarketplace(ctx, args[0])
				}),
		}, {
			Name:        "list",
			Usage:       "list the marketplaces",
			Description: examples("pantheon plugin marketplace list"),
			Action:      interruptible(a.listMarketplaces),
		}, {
			Name:        "update",
			Usage:       "fetch the newest commit of marketplaces, or of all",
			ArgsUsage:   "[NAME…]",
			Description: examples("pantheon plugin marketplace update"),
			Flags:       changeFlags(),
			Action: a.changeMarketplaces("Installed plugins follow with `pantheon plugin update`.",
				func(ctx context.Context, job *plugins.Job, args []string) error {
					return job.UpdateMarketplaces(ctx, args)
				}),
		}, {
			Name:        "remove",
			Usage:       "forget a marketplace; its plugins stay installed",
			ArgsUsage:   "NAME",
			Description: examples("pantheon plugin marketplace remove our-plugins"),
			Flags:       changeFlags(),
			Action: a.changeMarketplaces("Undo with `pantheon restore`.",
				func(_ context.Context, job *plugins.Job, args []string) error { return job.RemoveMarketplace(args[0]) }),
		}},
	}
}

func (a *app) changeMarketplaces(next string, change func(context.Context, *plugins.Job, []string) error) cli.ActionFunc {
	return interruptible(func(ctx context.Context, cmd *cli.Command) error {
		scope, err := install.GlobalScope(a.env)
		if err != nil {
			return err
		}
		return a.change(ctx, cmd, scope, func(plan *install.Plan) (outcome, error) {
			return outcome{"Marketplaces", next}, change(ctx, pluginJob(cmd, plan), cmd.Args().Slice())
		})
	})
}

func (a *app) listMarketplaces(ctx context.Context, cmd *cli.Command) error {
	scope, err := install.GlobalScope(a.env)
	if err != nil {
		return err
	}
	plan := install.NewPlan(scope)
	all, err := pluginJob(cmd, plan).Marketplaces(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Marketplaces []plugins.Marketplace `json:"marketplaces"`
			Findings     []finding.Finding     `json:"findings"`
		}{all, a.shortened(plan.Findings)})
	}
	rows, offers := [][]string{{"MARKETPLACE", "PLUGINS", "COMMIT", "SOURCE"}}, [][]string{{"PLUGIN", "VERSION", "WHAT"}}
	for _, market := range all {
		rows = append(rows, []string{market.Name, strconv.Itoa(len(market.Plugins)), cmp.Or(fmt.Sprintf("%.7s", market.Commit), "-"), market.Source})
		for _, plugin := range market.Plugins {
			offers = append(offers, []string{plugin.Name + "@" + market.Name, cmp.Or(plugin.Version, "-"), summary(plugin.Description)})
		}
	}
	if cmd.Bool("available") {
		rows = offers
	}
	next := "Add one with `pantheon plugin marketplace add SOURCE`."
	if len(rows) > 1 {
		a.out.Table(rows)
		next = "Install a plugin with `pantheon plugin install NAME`."
	}
	a.printFindings(plan.Findings)
	a.out.Printf("%s. %s\n", phrase.Count(len(all), "marketplace"), next)
	return nil
}
