package cli

import (
	"slices"

	"github.com/urfave/cli/v3"
)

func (a *app) permissionsCommand() *cli.Command {
	version := func() cli.Flag {
		return &cli.StringFlag{Name: "opencode-version", Usage: "answer for `VERSION` alone: v1 or v2"}
	}
	return &cli.Command{
		Name:        "permissions",
		Usage:       "show, explain, check and verify what each agent can do",
		Description: examples("pantheon permissions show", "pantheon permissions explain hermes memory_store", "pantheon permissions check"),
		Commands: []*cli.Command{{
			Name:        "show",
			Usage:       "show each agent's effective access to each server",
			ArgsUsage:   "[AGENT]",
			Description: examples("pantheon permissions show", "pantheon permissions show hermes", "pantheon permissions show --format markdown"),
			Flags:       []cli.Flag{version(), &cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT` is text or markdown"}},
			Action:      a.showPermissions,
		}, {
			Name:        "explain",
			Usage:       "say which rule decides a call, and how to change that",
			ArgsUsage:   "AGENT TOOL [RESOURCE]",
			Description: examples("pantheon permissions explain hermes memory_store", `pantheon permissions explain iris bash "git push"`),
			Flags:       []cli.Flag{version()},
			Action:      a.explainPermission,
		}, {
			Name:        "check",
			Usage:       "fail when the rules differ from what the agents declare",
			Description: examples("pantheon permissions check", "pantheon permissions check --base origin/main --format github"),
			Flags: slices.Concat(scopeFlags(), []cli.Flag{
				&cli.StringFlag{Name: "base", Usage: "also fail when any agent may do more than at the git revision `REF`"},
				&cli.BoolFlag{Name: "allow-widening", Usage: "list what agents gain since --base, but do not fail on it"},
				&cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT` is text, or github for annotations"},
			}),
			Action: a.checkPermissions,
		}, {
			Name:        "verify",
			Usage:       "start your OpenCode with a scripted model, and compare what it offers with show",
			Description: examples("pantheon permissions verify", "pantheon permissions verify --opencode-bin ~/.opencode/bin/opencode"),
			Flags:       []cli.Flag{&cli.StringFlag{Name: "opencode-bin", TakesFile: true, Usage: "run the OpenCode at `PATH`"}},
			Action:      interruptible(a.verifyPermissions),
		}},
	}
}

// wantsFormat reads --format, which is text or one other.
func wantsFormat(cmd *cli.Command, other string) (bool, error) {
	format := cmd.String("format")
	if format != "text" && format != other {
		return false, wrongUsage(cmd, "--format is text or %s, not %q", other, format)
	}
	return format == other, nil
}
