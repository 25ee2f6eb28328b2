package cli

import "github.com/urfave/cli/v3"

func (a *app) mcpCommand() *cli.Command {
	return &cli.Command{
		Name:        "mcp",
		Usage:       "add, inspect and call MCP servers",
		Description: examples("pantheon mcp list", "pantheon mcp add context7 --agent apollo", "pantheon mcp config codex"),
		Commands: []*cli.Command{
			a.mcpListCommand(), a.mcpShowCommand(), a.mcpAddCommand(), a.mcpImportCommand(), a.mcpRemoveCommand(), a.mcpCatalogCommand(), a.mcpCallCommand(), a.mcpConfigCommand(),
			a.mcpPsCommand(), a.mcpStopCommand(),
		},
	}
}
