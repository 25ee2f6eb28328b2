package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/install/hostagents"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

func hostFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "host", Usage: "register the servers with `HOST` (repeatable): codex, claude-code, gemini, antigravity, cursor, vscode, copilot, devin, windsurf or opencode"}
}

func servedAgentFlag() cli.Flag {
	return &cli.StringFlag{Name: "agent", Usage: "have the servers offer only what the agent `NAME` may use"}
}

const withAgents = "with-agents"

func withAgentsFlag() cli.Flag {
	return &cli.BoolFlag{Name: withAgents, HideDefault: true, Usage: "also write the agents, skills and commands for claude-code, gemini or copilot (=false removes them)"}
}

// teamFlags choose the team, which --with-agents can do in a scope without an install for OpenCode.
func teamFlags() []string { return []string{"pack", "builtin", "strict"} }

func checkHostFlags(cmd *cli.Command, others []hosts.Host, openCode bool) error {
	switch {
	case len(others) == 0 && cmd.IsSet("agent"):
		return wrongUsage(cmd, "--agent is for a --host without rules for each agent; OpenCode has those")
	case len(others) == 0 && cmd.IsSet(withAgents):
		return wrongUsage(cmd, "--with-agents needs --host claude-code, gemini or copilot; OpenCode always gets the agents")
	case cmd.Bool(withAgents) && cmd.String("agent") != "":
		return wrongUsage(cmd, "give --agent or --with-agents, not both: the servers would offer every agent only that one's tools")
	}
	flags := []string{"no-mcp", "opencode-version", "transport"}
	if !cmd.Bool(withAgents) {
		flags = append(teamFlags(), flags...)
	}
	if at := slices.IndexFunc(flags, cmd.IsSet); at >= 0 && !openCode {
		return wrongUsage(cmd, "--%s is for OpenCode; add --host opencode", flags[at])
	}
	for _, host := range others {
		if err := hostagents.Refusal(host); err != nil && cmd.Bool(withAgents) {
			return err
		}
	}
	return nil
}

func (a *app) installHosts(ctx context.Context, cmd *cli.Command, scope install.Scope, others []hosts.Host, openCode bool, options installChoices) error {
	serving, err := a.serveOptions(cmd, scope)
	if err != nil {
		return err
	}
	lock, _ := owned.ReadLock(install.NewPlan(scope)) // the plan says what is wrong with it
	if at := slices.IndexFunc(teamFlags(), cmd.IsSet); at >= 0 && !openCode && lock != nil && lock.Choices != nil {
		return wrongUsage(cmd, "--%s changes the team that OpenCode has here too; add --host opencode", teamFlags()[at])
	}
	return a.change(ctx, cmd, scope, func(plan *install.Plan) (outcome, error) {
		titles, files := a.describeHosts(scope, others)
		if openCode {
			titles, files = titles+", OpenCode", files+" and OpenCode's config"
			if _, err := installWith(cmd, plan, options); err != nil {
				return outcome{}, err
			}
		}
		// Also after OpenCode's install, which uses up a choice that holds for one run.
		err := options.remember(cmd, plan)
		if cmd.Bool(withAgents) && err == nil {
			err = hostagents.Add(plan, others, options.Options)
		} else if cmd.IsSet(withAgents) && err == nil {
			err = hostagents.Remove(plan, others...)
		}
		if err == nil {
			err = hosts.Register(plan, others, serving, os.Args[0])
		}
		if err == nil {
			err = followServers(cmd, plan)
		}
		return outcome{scopeTitle(scope) + " install: " + files, restart(titles)}, err
	})
}

// followServers has --servers hold for every host that the scope has installed.
func followServers(cmd *cli.Command, plan *install.Plan) error {
	if !cmd.IsSet("servers") {
		return nil
	}
	lock, err := owned.ReadLock(plan)
	if err != nil || len(lock.Hosts) == 0 {
		return err
	}
	recorded := slices.DeleteFunc(hosts.All(), func(host hosts.Host) bool { return lock.Hosts[host.Name].Servers == nil })
	return hosts.Register(plan, recorded, hosts.Options{}, os.Args[0])
}

// withHostAgents ends a plan by bringing the other hosts' agents up to date, so that no command leaves them behind.
func withHostAgents(cmd *cli.Command, build func() (*install.Plan, error)) func() (*install.Plan, error) {
	return func() (*install.Plan, error) {
		plan, err := build()
		mends := cmd.Name == "install" || cmd.Name == "doctor"
		if err != nil || cmd.Name == "restore" || !mends && len(plan.Changes()) == 0 {
			return plan, err
		}
		var explained []hosts.Host
		if cmd.Bool(withAgents) {
			explained, _, _ = namedHosts(cmd) // a wrong name has been refused
		}
		return plan, hostagents.Refresh(plan, explained...)
	}
}

// teamHosts names the hosts that have the scope's team.
func teamHosts(plan *install.Plan) string {
	titles := hostagents.Titles(plan)
	if lock, err := owned.ReadLock(plan); err != nil || lock.Choices != nil || titles == nil {
		titles = append([]string{"OpenCode"}, titles...)
	}
	return phrase.List(titles)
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
		if names = append(names, host.Title); !slices.Contains(places, a.env.Short(file)) {
			places = append(places, a.env.Short(file))
		}
	}
	return strings.Join(names, ", "), strings.Join(places, ", ")
}
