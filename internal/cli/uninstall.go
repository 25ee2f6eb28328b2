package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/hosts"
)

func (a *app) uninstallCommand() *cli.Command {
	return &cli.Command{
		Name:        "uninstall",
		Usage:       "remove what Pantheon wrote, and bring back what it displaced",
		Description: examples("pantheon uninstall", "pantheon uninstall --global --dry-run"),
		Flags:       slices.Concat(scopeFlags(), changeFlags(), []cli.Flag{&cli.StringSliceFlag{Name: "host", Usage: "remove only the entries of `HOST`, as named to install (repeatable)"}}),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.IsSet("host") {
				return a.uninstallHosts(ctx, cmd)
			}
			scope, err := a.scope(cmd)
			if err != nil {
				return err
			}
			plan, err := a.runPlanIn(ctx, cmd, scope, hosts.Uninstall)
			if err != nil {
				return err
			}
			return a.printPlan(cmd, plan, scopeTitle(scope)+" uninstall: "+a.env.Short(scope.LockPath()), "Restart OpenCode. Undo with `pantheon restore`.")
		},
	}
}
