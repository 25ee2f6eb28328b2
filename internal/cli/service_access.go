package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func (a *app) tokenCommand() *cli.Command {
	client := func() cli.Flag {
		return &cli.StringFlag{Name: "client", Usage: "the `NAME` of whoever holds the token"}
	}
	return &cli.Command{
		Name: "token", Usage: "let other clients use the service",
		Description: examples("pantheon service token create --client ci --scope read", "pantheon service token list"),
		Commands: []*cli.Command{{
			Name: "create", Usage: "make a token, and print it this once",
			Description: examples("pantheon service token create --client ci --scope read --expires 30d",
				"pantheon service token create --client ana --scope operator --root shop --agent hermes"),
			Flags: []cli.Flag{
				client(),
				&cli.StringFlag{Name: "scope", Usage: "`SCOPE` read queries; operator also stores, runs and asks; admin also approves and registers"},
				&cli.StringFlag{Name: "agent", Usage: "narrow it to the allowlist of the agent `NAME`"},
				&cli.StringSliceFlag{Name: "root", Usage: "let it reach the root `NAME`; may be repeated"},
				&cli.BoolFlag{Name: "root-memories", HideDefault: true, Usage: "show it only the memories of the projects in its roots"},
				&cli.StringFlag{Name: "expires", Usage: "end it after `TIME`, such as 12h or 30d"},
				dryRunFlag(),
			},
			Action: a.inState(a.createToken),
		}, {
			Name: "list", Usage: "show who has a token", Description: examples("pantheon service token list"),
			Action: a.inState(a.listTokens),
		}, {
			Name: "revoke", Usage: "end a token at once", Description: examples("pantheon service token revoke --client ci"),
			Flags:  []cli.Flag{client(), dryRunFlag()},
			Action: a.inState(a.revokeToken),
		}},
	}
}

func (a *app) createToken(_ context.Context, cmd *cli.Command, state servicestate.Folder) error {
	grant := servicestate.Grant{
		Client: cmd.String("client"), Scope: tool.Scope(strings.ToLower(cmd.String("scope"))), Agent: cmd.String("agent"),
		Roots: append([]string{}, cmd.StringSlice("root")...), Created: time.Now().UTC().Truncate(time.Second),
		RootMemories: cmd.Bool("root-memories"),
	}
	if grant.Client == "" || !tool.Admin.Includes(grant.Scope) {
		return wrongUsage(cmd, "give --client NAME, and --scope read, operator or admin")
	}
	if cmd.IsSet("agent") && grant.Agent == "" {
		return wrongUsage(cmd, "--agent is empty; name an agent, or leave the flag out")
	}
	if cmd.IsSet("expires") {
		life, err := span(cmd, "expires")
		if err != nil {
			return err
		}
		grant.Expires = time.Now().UTC().Add(life).Truncate(time.Millisecond)
	}
	var bearer string
	err := state.EditAccess(cmd.Bool("dry-run"), func(access *servicestate.Access) (err error) {
		if bearer, err = access.AddToken(grant); err == nil && grant.Agent != "" {
			_, err = a.tokenAllowlist(grant.Agent, access.Roots.Only(grant.Roots))
		}
		return err
	})
	if err != nil {
		return err
	}
	if cmd.Bool("dry-run") {
		return a.reportChange(cmd, grant, fmt.Sprintf("Created a token for %s (%s).", grant.Client, describeGrant(grant)), "")
	}
	if a.json {
		return a.printJSON(struct {
			servicestate.Grant
			Token string `json:"token"`
		}{grant, bearer})
	}
	// The token alone goes to stdout, so that it can be piped.
	a.errOut.Printf("The token of %s (%s). It is not kept, so copy it now:\n", grant.Client, describeGrant(grant))
	a.out.Printf("%s\n", bearer)
	a.errOut.Printf("Send it as `Authorization: Bearer TOKEN`. End it with `pantheon service token revoke --client %s`.\n", grant.Client)
	return nil
}

func describeGrant(grant servicestate.Grant) string {
	text := fmt.Sprintf("scope %s; roots: %s", grant.Scope, rootNames(grant))
	if grant.RootMemories {
		text += "; only their memories"
	}
	if grant.Agent != "" {
		text += "; bound to " + grant.Agent
	}
	if !grant.Expires.IsZero() {
		text += "; expires " + grant.Expires.Local().Format(time.DateTime)
	}
	return text
}

func rootNames(grant servicestate.Grant) string {
	return cmp.Or(strings.Join(grant.Roots, ", "), "none")
}

func (a *app) listTokens(_ context.Context, _ *cli.Command, state servicestate.Folder) error {
	access, err := state.Access()
	if err != nil {
		return err
	}
	grants, rows := []servicestate.Grant{}, [][]string{{"CLIENT", "SCOPE", "AGENT", "ROOTS", "EXPIRES", "MEMORIES"}}
	for _, token := range access.Tokens {
		expires := "never"
		if token.Expired() {
			expires = "expired"
		} else if !token.Expires.IsZero() {
			expires = token.Expires.Local().Format(time.DateTime)
		}
		memories := "all"
		if token.RootMemories {
			memories = "its roots'"
		}
		grants, rows = append(grants, token.Grant), append(rows, []string{token.Client, string(token.Scope), cmp.Or(token.Agent, "-"), rootNames(token.Grant), expires, memories})
	}
	return a.printListing("tokens", grants, rows, "No tokens. Make one with `pantheon service token create --client NAME --scope read`.", "")
}

func (a *app) revokeToken(_ context.Context, cmd *cli.Command, state servicestate.Folder) error {
	client := cmd.String("client")
	if client == "" {
		return wrongUsage(cmd, "give --client NAME")
	}
	if err := state.EditAccess(cmd.Bool("dry-run"), func(access *servicestate.Access) error { return access.RevokeToken(client) }); err != nil {
		return err
	}
	return a.reportChange(cmd, map[string]string{"revoked": client}, "Revoked the token of "+client+".", "")
}

func (a *app) rootCommand() *cli.Command {
	edit := func(name, usage, args, example string, change func(*servicestate.Access, []string) (string, error)) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: args, Description: examples("pantheon service root " + name + " " + example), Flags: []cli.Flag{dryRunFlag()},
			Action: a.inState(func(_ context.Context, cmd *cli.Command, state servicestate.Folder) error {
				given := cmd.Args().Slice()
				if slices.Contains(given, "") {
					return wrongUsage(cmd, "an argument is empty")
				}
				if strings.HasSuffix(args, "DIR") && state.Holds(a.env.Abs(given[len(given)-1])) {
					return fmt.Errorf("%s is in the service's own folder, which no call may touch; choose another", given[len(given)-1])
				}
				var summary string
				var after rootListing
				err := state.EditAccess(cmd.Bool("dry-run"), func(access *servicestate.Access) (err error) {
					summary, err = change(access, given)
					after = a.rootListing(*access)
					return err
				})
				if err != nil {
					return err
				}
				return a.reportChange(cmd, after, summary, "This holds from the next call.")
			}),
		}
	}
	return &cli.Command{
		Name: "root", Usage: "choose the folders that the service may touch",
		Description: examples("pantheon service root add shop ~/src/shop", "pantheon service root list"),
		Commands: []*cli.Command{
			edit("add", "approve a folder under a name", "NAME DIR", "shop ~/src/shop", a.addRoot),
			{Name: "list", Usage: "show the approved folders", Description: examples("pantheon service root list"), Action: a.inState(a.listRoots)},
			edit("remove", "withdraw a root, from every token too", "NAME", "home", removeRoot),
			edit("output", "choose the folder for exports", "DIR", "~/exports", a.chooseOutput),
		},
	}
}

func (a *app) addRoot(access *servicestate.Access, args []string) (string, error) {
	root := servicestate.Root{Name: args[0], Dir: a.env.Abs(args[1])}
	return fmt.Sprintf("Approved %s as the root %s.", root.Dir, root.Name), access.AddRoot(root)
}

func removeRoot(access *servicestate.Access, args []string) (string, error) {
	return "Removed the root " + args[0] + ".", access.RemoveRoot(args[0])
}

func (a *app) chooseOutput(access *servicestate.Access, args []string) (string, error) {
	if access.Output = a.env.Abs(args[0]); paths.Exists(access.Output) && !paths.IsDir(access.Output) {
		return "", fmt.Errorf("%s is not a folder", access.Output)
	}
	return "Exports go to " + access.Output + ".", nil
}

type rootListing struct {
	Roots  servicestate.Roots `json:"roots"`
	Output string             `json:"output"`
}

func (a *app) rootListing(access servicestate.Access) rootListing {
	usual, _ := tool.LocalCall(a.env, tool.Options{}, nil).ExportDir()
	return rootListing{access.Roots, cmp.Or(access.Output, usual)}
}

func (a *app) listRoots(_ context.Context, _ *cli.Command, state servicestate.Folder) error {
	access, err := state.Access()
	if err != nil {
		return err
	}
	listing := a.rootListing(access)
	if a.json {
		return a.printJSON(listing)
	}
	rows := [][]string{{"ROOT", "FOLDER"}}
	for _, root := range listing.Roots {
		rows = append(rows, []string{root.Name, root.Dir})
	}
	a.out.Table(rows)
	a.out.Printf("Exports go to %s. Approve a folder with `pantheon service root add NAME DIR`.\n", listing.Output)
	return nil
}
