package cli

import (
	"context"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/imports"
)

func (a *app) mcpImportCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "add the servers of Claude Code, Cursor, VS Code, Gemini or Codex",
		ArgsUsage: "[FILE]",
		Description: examples(
			"pantheon mcp import --dry-run",
			"pantheon mcp import .mcp.json --server tickets --agent hermes",
			"pantheon mcp import ~/.codex/config.toml --global",
		),
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "server", Usage: "take only the server `NAME` (repeatable)"},
			accessFlag(),
		}, scopeFlags(), changeFlags()),
		Action: a.importServers,
	}
}

func (a *app) importServers(ctx context.Context, cmd *cli.Command) error {
	agents, err := grantedAgents(cmd)
	if err != nil {
		return err
	}
	options := imports.Options{Servers: cmd.StringSlice("server"), Access: agents, Invoked: os.Args[0]}
	if cmd.Args().Present() {
		options.File = a.env.Abs(cmd.Args().First())
	}
	return a.changeScope(ctx, cmd, restart("OpenCode"), func(plan *install.Plan) (*install.Workspace, error) { return imports.Import(plan, options) })
}
