package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

func (a *app) pluginCommand() *cli.Command {
	return &cli.Command{
		Name:        "plugin",
		Usage:       "install Claude Code plugins into OpenCode",
		Description: examples("pantheon plugin marketplace add anthropics/claude-plugins-official", "pantheon plugin install playwright --agent aphrodite"),
		Commands: []*cli.Command{{
			Name:      "install",
			Usage:     "install a plugin's servers, skills, commands and agents, running none of its code",
			ArgsUsage: "[NAME[@MARKETPLACE] | FOLDER | GIT-URL]",
			Description: "With no argument, it installs the plugins of the lock at their recorded commits, as a fresh clone needs.\n\n" +
				examples("pantheon plugin install playwright --agent aphrodite", "pantheon plugin install ./my-plugin --dry-run", "pantheon plugin install"),
			Flags:  slices.Concat([]cli.Flag{accessFlag()}, scopeFlags(), changeFlags()),
			Action: interruptible(a.installPlugin),
		}, {
			Name:        "update",
			Usage:       "fetch and install the newest version of plugins, or of all",
			ArgsUsage:   "[NAME…]",
			Description: examples("pantheon plugin update", "pantheon plugin update playwright --dry-run"),
			Flags:       slices.Concat(scopeFlags(), changeFlags()),
			Action: interruptible(func(ctx context.Context, cmd *cli.Command) error {
				return a.changeScope(ctx, cmd, restart("OpenCode"), func(plan *install.Plan) (*install.Workspace, error) {
					return pluginJob(cmd, plan).Update(ctx, cmd.Args().Slice())
				})
			}),
		}, {
			Name:        "remove",
			Usage:       "take away all that a plugin added",
			ArgsUsage:   "NAME",
			Description: examples("pantheon plugin remove playwright"),
			Flags:       slices.Concat(scopeFlags(), changeFlags()),
			Action:      a.removePlugin,
		}, {
			Name:        "list",
			Usage:       "list the project's plugins and the global ones",
			Description: examples("pantheon plugin list", "pantheon plugin list --available"),
			Flags:       []cli.Flag{&cli.BoolFlag{Name: "available", Usage: "list what the marketplaces offer instead"}},
			Action:      interruptible(a.listPlugins),
		}, a.marketplaceCommand()},
	}
}

func pluginJob(cmd *cli.Command, plan *install.Plan) *plugins.Job {
	return &plugins.Job{Plan: plan, DryRun: cmd.Bool("dry-run"), Invoked: os.Args[0]}
}

func (a *app) installPlugin(ctx context.Context, cmd *cli.Command) error {
	args, err := arguments(cmd, min(len(cmd.StringSlice("agent")), 1), 1)
	if err != nil {
		return err
	}
	agents, err := grantedAgents(cmd)
	if err != nil {
		return err
	}
	return a.changeScope(ctx, cmd, restart("OpenCode"), func(plan *install.Plan) (*install.Workspace, error) {
		if len(args) == 0 {
			return pluginJob(cmd, plan).InstallLocked(ctx)
		}
		return pluginJob(cmd, plan).Install(ctx, args[0], agents)
	})
}

func (a *app) removePlugin(ctx context.Context, cmd *cli.Command) error {
	return a.changeScope(ctx, cmd, restart("OpenCode"), func(plan *install.Plan) (*install.Workspace, error) {
		return plugins.RemovePlugin(plan, cmd.Args().First())
	})
}

func (a *app) listPlugins(ctx context.Context, cmd *cli.Command) error {
	if cmd.Bool("available") {
		return a.listMarketplaces(ctx, cmd)
	}
	installed := plugins.Installed(a.env)
	rows, next := [][]string{{"PLUGIN", "VERSION", "SCOPE", "FROM", "COMMIT", "SERVERS"}}, "`pantheon plugin list --available` shows what else there is."
	for _, plugin := range installed {
		if !plugin.Cached {
			next = plugin.Name + " is not on this machine; run `pantheon plugin install --" + plugin.Scope + "`."
		}
		rows = append(rows, []string{
			plugin.Name, cmp.Or(plugin.Version, "-"), plugin.Scope, cmp.Or(plugin.Marketplace, plugin.Source),
			cmp.Or(fmt.Sprintf("%.7s", plugin.Commit), "-"), cmp.Or(strings.Join(plugin.Servers, ", "), "-"),
		})
	}
	next = phrase.Count(len(installed), "plugin") + ". " + terminal.Line(next)
	return a.printListing("plugins", installed, rows, next, next)
}
