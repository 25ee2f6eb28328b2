package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/recall"
	"github.com/pantheon/pantheon/permissions"
)

func memoryFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "memory", Local: true, Usage: usage, Validator: func(value string) error {
		if value != tool.ProjectMemory && value != tool.SharedMemory {
			return errors.New("it is project or shared")
		}
		return nil
	}}
}

// installedMemory is the choice of the install that serves this folder; "" where none has made one.
func (a *app) installedMemory() (string, error) {
	for _, scope := range access.Scopes(a.env) {
		settings, installed, err := owned.SettingsOf(install.NewPlan(scope))
		if installed || err != nil {
			return settings.Memory, err
		}
	}
	return "", nil
}

func (a *app) memoryDigestCommand() *cli.Command {
	return &cli.Command{
		Name: "digest", Usage: "show what an agent is told without asking",
		Description: examples("pantheon memory digest", "pantheon memory digest --agent zeus --session ses_4f2a"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "agent", Usage: "leave out what the agent `NAME` may not read"},
			&cli.StringFlag{Name: "session", Usage: "add the goal and last checkpoint of the session `ID`, as after a compaction"},
			&cli.StringFlag{Name: "opencode-version", Usage: "judge the agent by the rules of `VERSION`: v1 or v2"},
			timeoutFlag(3 * time.Second),
		},
		Action: a.showDigest,
	}
}

func (a *app) showDigest(ctx context.Context, cmd *cli.Command) error {
	only, err := hostVersion(cmd)
	if err != nil {
		return err
	}
	choice, err := a.installedMemory()
	if err != nil {
		return err
	}
	var parts []string
	next := "Agents are told nothing unasked here. `pantheon install --memory project` turns that on."
	if choice == tool.ProjectMemory {
		setups, _ := access.Resolve(a.env, only)
		ask := func(server, name string, arguments json.RawMessage) gjson.Result {
			if !mayRecall(setups, cmd, tool.Server{Name: server}.Key(), name) {
				return gjson.Result{}
			}
			result, failure := a.callOwnServer(ctx, cmd, server, name, arguments)
			if failure != nil {
				err = failure
			}
			return gjson.ParseBytes(result.Structured)
		}
		if parts, next = append(parts, recall.Digest(ask)), "There is nothing to tell."; cmd.IsSet("session") {
			parts = append(parts, recall.Resume(ask, cmd.String("session")))
		}
	}
	text := strings.TrimSpace(strings.Join(parts, "\n\n"))
	switch {
	case text == "" && err != nil:
		return err
	case a.json:
		return a.printJSON(map[string]string{"text": text})
	case text == "":
		text = next
	}
	a.out.Printf("%s\n", text)
	return nil
}

// mayRecall takes a rule that asks for a no: there is nobody to ask yet.
func mayRecall(setups []*opencode.Setup, cmd *cli.Command, server, name string) bool {
	if name == "memory_list" {
		name = "memory_search" // which finds every one of those notes
	}
	agent := cmd.String("agent")
	return len(setups) > 0 && !slices.ContainsFunc(setups, func(setup *opencode.Setup) bool {
		if !setup.Runs(server) || !access.IsOurs(setup.Servers[server].Entry) {
			return true
		}
		return cmd.IsSet("agent") && (!slices.Contains(setup.AgentNames(), agent) || setup.Decide(agent, permissions.Server(server), name).Effect != permissions.Allow)
	})
}

// callOwnServer goes through the config's entry, whose arguments and environment say where the data is.
func (a *app) callOwnServer(ctx context.Context, cmd *cli.Command, name, toolName string, arguments json.RawMessage) (result mcpclient.Result, err error) {
	server, err := plugins.FindServer(a.env, tool.Server{Name: name}.Key())
	if err != nil {
		return result, err
	}
	err = withClient(ctx, cmd, server, func(ctx context.Context, client *mcpclient.Client) (err error) {
		result, err = client.Call(ctx, toolName, arguments)
		return err
	})
	return result, err
}
