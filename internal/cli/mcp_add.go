package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/plugins"
)

func restart(hosts string) string { return "Restart " + hosts + ". Undo with `pantheon restore`." }

func accessFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "agent", Usage: "give it to `AGENT[:TOOL,…]` and close it to all others (repeatable)"}
}

// grantedAgents reads accessFlag.
func grantedAgents(cmd *cli.Command) (all []install.Access, err error) {
	for _, text := range cmd.StringSlice("agent") {
		agent, list, limited := strings.Cut(text, ":")
		tools := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		if agent == "" || strings.Contains(agent, ",") || limited && len(tools) == 0 {
			return nil, wrongUsage(cmd, "--agent is AGENT or AGENT:TOOL,TOOL, once for each agent, not %q", text)
		}
		all = append(all, install.Access{Agent: agent, Tools: tools})
	}
	return all, nil
}

func (a *app) mcpAddCommand() *cli.Command {
	return &cli.Command{
		Name:      "add",
		Usage:     "add a server, and say which agents get it",
		ArgsUsage: "NAME [-- COMMAND…]",
		Description: examples(
			"pantheon mcp add context7 --agent apollo",
			"pantheon mcp add tickets --env TICKETS_TOKEN --agent hermes:search,read -- npx -y tickets-mcp",
			"pantheon mcp add wiki --url https://wiki.example.com/mcp --header 'Authorization: Bearer {env:WIKI_TOKEN}'",
			"pantheon mcp add office --peer office --agent apollo:memory_search",
		),
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "url", Usage: "reach a remote server at `URL`: http(s):// or ws(s)://"},
			&cli.StringFlag{Name: "peer", Usage: "reach the other Pantheon that was added as the peer `NAME`"},
			&cli.BoolFlag{Name: "sse", Usage: "the URL speaks the older HTTP+SSE transport"},
			&cli.StringSliceFlag{Name: "env", Usage: "set `NAME[=VALUE]` for the command; a name alone passes your own variable on (repeatable)"},
			&cli.StringSliceFlag{Name: "header", Usage: "send `'NAME: VALUE'` to the URL (repeatable)"},
			accessFlag(),
		}, scopeFlags(), changeFlags()),
		Action: a.addServer,
	}
}

func (a *app) addServer(ctx context.Context, cmd *cli.Command) error {
	server, err := serverToAdd(cmd)
	if err != nil {
		return err
	}
	agents, err := grantedAgents(cmd)
	if err != nil {
		return err
	}
	return a.changeScope(ctx, cmd, "Restart OpenCode, or try it with `pantheon mcp show "+server.Name+" --tools`. Undo with `pantheon restore`.",
		func(plan *install.Plan) (*install.Workspace, error) {
			if cmd.IsSet("peer") {
				if server.Command, err = peerEntry(plan, cmd.String("peer")); err != nil {
					return nil, err
				}
			}
			return plugins.Add(plan, server, agents, os.Args[0])
		})
}

func serverToAdd(cmd *cli.Command) (server plugins.Server, err error) {
	args := cmd.Args().Slice()
	server.Name, server.Command, server.URL, server.Bridged = args[0], args[1:], cmd.String("url"), cmd.Bool("sse")
	switch {
	case cmd.IsSet("peer"):
		if cmd.IsSet("url") || len(server.Command) > 0 {
			return server, wrongUsage(cmd, "give only one of --peer NAME, --url URL and -- COMMAND")
		}
	case cmd.IsSet("url") && (server.URL == "" || len(server.Command) > 0):
		return server, wrongUsage(cmd, "give either --url URL or -- COMMAND")
	case len(server.Command) > 0 && (server.Command[0] == "" || strings.Contains(server.Command[0], "://")):
		return server, wrongUsage(cmd, "a command starts with a program; for a remote server, use --url")
	case server.URL == "" && len(server.Command) == 0:
		if server.Definition, err = plugins.FromCatalog(server.Name); err != nil {
			return server, err
		}
	}
	if remote := server.URL != ""; remote && cmd.IsSet("env") || !remote && (cmd.IsSet("header") || server.Bridged) {
		return server, wrongUsage(cmd, "--env is for a command; --header and --sse are for a URL")
	}
	variables, headers := map[string]string{}, map[string]string{}
	maps.Copy(variables, server.Environment)
	maps.Copy(headers, server.Headers)
	for _, pair := range cmd.StringSlice("env") {
		name, value, given := strings.Cut(pair, "=")
		if name == "" || strings.ContainsAny(name, " :{}") {
			return server, wrongUsage(cmd, "--env is NAME or NAME=VALUE")
		}
		if variables[name] = value; !given {
			variables[name] = "{env:" + name + "}"
		}
	}
	for _, pair := range cmd.StringSlice("header") {
		at := strings.IndexAny(pair, ":=")
		if at < 1 || strings.ContainsAny(pair[:at], " {}") || strings.ContainsAny(pair, "\r\n") {
			return server, wrongUsage(cmd, "--header is 'NAME: VALUE' on one line")
		}
		headers[pair[:at]] = strings.TrimSpace(pair[at+1:])
	}
	server.Environment, server.Headers = variables, headers
	return server, nil
}

func (a *app) mcpRemoveCommand() *cli.Command {
	return &cli.Command{
		Name:        "remove",
		Usage:       "remove a server with its grants and rules",
		ArgsUsage:   "NAME",
		Description: examples("pantheon mcp remove tickets", "pantheon mcp remove wiki --global --dry-run"),
		Flags:       slices.Concat(scopeFlags(), changeFlags()),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			return a.changeScope(ctx, cmd, restart("OpenCode"), func(plan *install.Plan) (*install.Workspace, error) { return plugins.Remove(plan, cmd.Args().First()) })
		},
	}
}

// changeScope runs and prints a plan over the scope that the flags choose.
func (a *app) changeScope(ctx context.Context, cmd *cli.Command, next string, change func(*install.Plan) (*install.Workspace, error)) error {
	scope, err := a.scope(cmd)
	if err != nil {
		return err
	}
	return a.change(ctx, cmd, scope, func(plan *install.Plan) (outcome, error) {
		w, err := change(plan)
		if err != nil {
			return outcome{}, err
		}
		return outcome{scopeTitle(scope) + " config: " + a.env.Short(w.Main().Path), next}, nil
	})
}

func (a *app) mcpCatalogCommand() *cli.Command {
	return &cli.Command{
		Name:        "catalog",
		Usage:       "list the servers that `mcp add` knows by name",
		Description: examples("pantheon mcp catalog"),
		Action: func(context.Context, *cli.Command) error {
			rows := [][]string{{"NAME", "WHAT", "VARIABLES", "NEEDS"}}
			for _, ready := range plugins.Catalog() {
				rows = append(rows, []string{ready.Name, ready.Description, cmp.Or(strings.Join(ready.Variables, ", "), "-"), cmp.Or(ready.Needs, "-")})
			}
			return a.printListing("servers", plugins.Catalog(), rows, "", "Add one with `pantheon mcp add NAME --agent AGENT`.")
		},
	}
}
