package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/servers/codemode"
)

func (a *app) scriptCommand() *cli.Command {
	afterName := 1
	return &cli.Command{
		Name:        "script",
		Usage:       "list, approve and run the scripts that agents may run",
		Description: examples("pantheon script list", "pantheon script approve lint.sh", "pantheon script run lint.sh --fix"),
		Flags:       []cli.Flag{&cli.StringFlag{Name: "scripts-dir", TakesFile: true, Usage: "use the scripts in `DIR`"}},
		Commands: []*cli.Command{
			{
				Name: "list", Usage: "show each script, and whether it is approved",
				Description: examples("pantheon script list", "pantheon script list --json"),
				Action:      a.inScriptFolder(a.listScripts),
			},
			{
				Name: "approve", Usage: "let agents run scripts as they are now", ArgsUsage: "NAME... | --all",
				Description: examples("pantheon script approve lint.sh", "pantheon script approve --all --dry-run"),
				Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "approve every script in the folder"}, dryRunFlag(), followLinksFlag()},
				Action:      a.inScriptFolder(a.approveScripts),
			},
			{
				Name: "revoke", Usage: "withdraw the approval of scripts", ArgsUsage: "NAME...",
				Description: examples("pantheon script revoke deploy.sh"),
				Flags:       []cli.Flag{dryRunFlag(), followLinksFlag()},
				Action:      a.inScriptFolder(a.revokeScripts),
			},
			{
				Name: "run", Usage: "run an approved script as an agent would; exit 1 if it fails", ArgsUsage: "NAME [ARGUMENT...]",
				Description:  examples("pantheon script run lint.sh --fix", "pantheon script run --json lint.sh"),
				StopOnNthArg: &afterName,
				Action:       interruptible(a.inScriptFolder(a.runScript)),
			},
		},
	}
}

func (a *app) inScriptFolder(action func(context.Context, *cli.Command, codemode.Folder) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		call := tool.LocalCall(a.env, tool.Options{ScriptsDir: cmd.String("scripts-dir")}, nil)
		call.Files = shortPaths{call.Files, a}
		folder, err := codemode.Locate(call)
		if err != nil {
			return err
		}
		return action(ctx, cmd, folder)
	}
}

// shortPaths spells a server's paths for people.
type shortPaths struct {
	tool.Files
	app *app
}

func (s shortPaths) Display(path string) string { return s.app.env.Short(path) }

type scriptListing struct {
	Folder  string            `json:"folder"`
	Scripts []codemode.Script `json:"scripts"`
}

func (a *app) listScripts(_ context.Context, _ *cli.Command, folder codemode.Folder) error {
	scripts, err := folder.List()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(scriptListing{Folder: folder.Dir, Scripts: scripts})
	}
	if len(scripts) == 0 {
		a.out.Printf("No scripts. Put a .sh or .py file in %s, then run `pantheon script approve NAME`.\n", a.env.Short(folder.Dir))
		return nil
	}
	a.out.Printf("Scripts in %s\n", a.env.Short(folder.Dir))
	var rows [][]string
	waiting := false
	for _, script := range scripts {
		rows = append(rows, []string{"", script.Name, string(script.State), script.Description})
		waiting = waiting || script.State == codemode.Unapproved || script.State == codemode.Changed
	}
	a.out.Table(rows)
	a.printScriptProblems(scripts)
	if waiting {
		a.out.Printf("Read a script, then allow it with `pantheon script approve NAME`.\n")
	}
	return nil
}

func (a *app) printScriptProblems(scripts []codemode.Script) {
	for _, script := range scripts {
		if script.Problem != "" {
			a.printFindings([]finding.Finding{{Severity: finding.Warning, File: script.Name, Message: script.Problem}})
		}
	}
}

func (a *app) approveScripts(_ context.Context, cmd *cli.Command, folder codemode.Folder) error {
	names := cmd.Args().Slice()
	if cmd.Bool("all") == (len(names) > 0) {
		return wrongUsage(cmd, "name the scripts to approve, or pass --all")
	}
	if cmd.Bool("all") {
		scripts, err := folder.List()
		if err != nil {
			return err
		}
		for _, script := range scripts {
			if script.State != codemode.Missing {
				names = append(names, script.Name)
			}
		}
		if len(names) == 0 {
			return fmt.Errorf("there is no .sh or .py file in %s", a.env.Short(folder.Dir))
		}
	}
	scripts, err := folder.Approve(names, cmd.Bool("dry-run"))
	if err != nil {
		return err
	}
	return a.reportScripts(cmd, folder, scripts, "Approved", "Try it with `pantheon script run "+names[0]+"`. An edit withdraws the approval.")
}

func (a *app) revokeScripts(_ context.Context, cmd *cli.Command, folder codemode.Folder) error {
	scripts, err := folder.Revoke(cmd.Args().Slice(), cmd.Bool("dry-run"))
	if err != nil {
		return err
	}
	return a.reportScripts(cmd, folder, scripts, "Revoked", "This holds from the next call. Undo with `pantheon script approve NAME`.")
}

func (a *app) reportScripts(cmd *cli.Command, folder codemode.Folder, scripts []codemode.Script, done, next string) error {
	if a.json {
		return a.printResult(cmd, scriptListing{folder.Dir, scripts})
	}
	if cmd.Bool("dry-run") {
		done, next = "Would "+cmd.Name, "Nothing was changed. Run it again without --dry-run."
	}
	a.out.Printf("%s %s in %s\n", done, phrase.Count(len(scripts), "script"), a.env.Short(folder.Dir))
	var rows [][]string
	for _, script := range scripts {
		rows = append(rows, []string{"", script.Name, fmt.Sprintf("%.12s", script.Digest)})
	}
	a.out.Table(rows)
	a.printScriptProblems(scripts)
	a.out.Printf("%s\n", terminal.Line(next))
	return nil
}

func (a *app) runScript(ctx context.Context, cmd *cli.Command, folder codemode.Folder) error {
	args := cmd.Args().Slice()
	outcome, err := folder.Run(ctx, args[0], args[1:], nil)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(outcome)
	} else {
		a.out.Printf("%s", outcome.Stdout)
		a.errOut.Printf("%s", outcome.Stderr)
	}
	switch {
	case err != nil || outcome.ExitCode == 0:
		return err
	case a.json:
		return errReported
	case outcome.TimedOut:
		return fmt.Errorf("%s was ended after %d s; raise the timeout in its frontmatter", args[0], outcome.TimeoutS)
	}
	return fmt.Errorf("%s failed with exit code %d", args[0], outcome.ExitCode)
}
