package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/mcp/bridge"
	"github.com/pantheon/pantheon/internal/sys/process"
)

func (a *app) serveBridge(ctx context.Context, cmd *cli.Command) error {
	args, err := arguments(cmd, 2, 2)
	if err != nil {
		return err
	}
	if cmd.IsSet("agent") {
		return wrongUsage(cmd, "--agent is for Pantheon's own servers; the bridge passes everything on")
	}
	ctx, stop := process.UntilOrphaned(ctx)
	defer stop()
	return bridge.Serve(ctx, a.env, args[1], a.In, a.Out)
}
