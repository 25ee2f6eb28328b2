package cli

import (
	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/install/team"
)

func (a *app) mcpCommand() *cli.Command {
	return &cli.Command{
		Name:        "mcp",
		Usage:       "add, inspect and call MCP servers",
		Description: examples("pantheon mcp list", "pantheon mcp add context7 --agent apollo", "pantheon mcp config codex"),
		Commands: []*cli.Command{
			a.mcpListCommand(), a.mcpShowCommand(), a.mcpAddCommand(), a.mcpImportCommand(), a.mcpRemoveCommand(), a.mcpCatalogCommand(), a.mcpCallCommand(), a.mcpConfigCommand(),
			a.switchCommand("mcp", "enable", "switch a server on", "vision", team.SwitchServer),
			a.switchCommand("mcp", "disable", "switch a server off, and keep its entry", "vision", team.SwitchServer),
			a.mcpPsCommand(), a.mcpStopCommand(),
		},
	}
}
