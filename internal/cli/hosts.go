package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
)

func hostFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "host", Usage: "register the servers with `HOST` (repeatable): codex, claude-code, gemini, antigravity, cursor, vscode, copilot, devin, windsurf or opencode"}
}

func servedAgentFlag() cli.Flag {
	return &cli.StringFlag{Name: "agent", Usage: "have the servers offer only what the agent `NAME` may use"}
}

// namedHosts reads --host. With no flag, OpenCode alone is meant.
func namedHosts(cmd *cli.Command) (others []hosts.Host, openCode bool, err error) {
	for _, list := range cmd.StringSlice("host") {
		for name := range strings.SplitSeq(list, ",") {
			switch host, err := hosts.Find(strings.TrimSpace(name)); {
			case err != nil:
				return nil, false, wrongUsage(cmd, "%v", err)
			case host.Name == hosts.OpenCode:
				openCode = true
			case !slices.Contains(others, host):
				others = append(others, host)
			}
		}
	}
	return others, openCode || len(others) == 0, nil
}

// hostScope is the global one when no flag chooses and the hosts have no other.
func (a *app) hostScope(cmd *cli.Command, named ...hosts.Host) (install.Scope, error) {
	if len(named) > 0 && !cmd.Bool("project") && !slices.ContainsFunc(named, func(h hosts.Host) bool { return !h.GlobalOnly() }) {
		return install.GlobalScope(a.env)
	}
	return a.scope(cmd)
}

// serveOptions reads --agent and --toolset, and refuses an agent that the servers would not find.
func (a *app) serveOptions(cmd *cli.Command, scope install.Scope) (hosts.Options, error) {
	set, err := toolset(cmd)
	if agent := cmd.String("agent"); err == nil && agent != "" {
		var dirs []string
		if !scope.Global {
			dirs = []string{scope.Root}
		}
		_, err = install.AgentAllowlist(a.env, agent, dirs...)
	}
	return hosts.Options{Agent: given(cmd, "agent", cmd.String("agent")), Toolset: given(cmd, "toolset", set)}, err
}

func (a *app) describeHosts(scope install.Scope, named []hosts.Host) (titles, files string) {
	var names, places []string
	for _, host := range named {
		file, _ := host.File(scope) // the plan reports one that has none
		names, places = append(names, host.Title), append(places, a.env.Short(file))
	}
	return strings.Join(names, ", "), strings.Join(places, ", ")
}
