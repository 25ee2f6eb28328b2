package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/install/hostagents"
)

func (a *app) uninstallCommand() *cli.Command {
	return &cli.Command{
		Name:        "uninstall",
		Usage:       "remove what Pantheon wrote, and bring back what it displaced",
		Description: examples("pantheon uninstall", "pantheon uninstall --global --dry-run"),
		Flags:       slices.Concat(scopeFlags(), changeFlags(), []cli.Flag{&cli.StringSliceFlag{Name: "host", Usage: "remove only the entries and agents of `HOST`, as named to install (repeatable)"}}),
		Action:      a.uninstall,
	}
}

// uninstall with --host takes out those hosts' entries, and leaves all else in place.
func (a *app) uninstall(ctx context.Context, cmd *cli.Command) error {
	named, openCode, err := namedHosts(cmd)
	if err != nil {
		return err
	}
	if openCode && cmd.IsSet("host") {
		return wrongUsage(cmd, "--host takes the other hosts; without it, everything is uninstalled")
	}
	scope, err := a.hostScope(cmd, named...)
	if err != nil {
		return err
	}
	return a.change(ctx, cmd, scope, func(plan *install.Plan) (outcome, error) {
		title, all := scopeTitle(scope)+" uninstall: ", teamHosts(plan)
		if err := hostagents.Remove(plan, named...); err != nil {
			return outcome{}, err
		}
		if openCode {
			return outcome{title + a.env.Short(scope.LockPath()), restart(all)}, hosts.Uninstall(plan)
		}
		titles, _ := a.describeHosts(scope, named)
		return outcome{title + titles, restart(titles)}, hosts.Unregister(plan, named)
	})
}
