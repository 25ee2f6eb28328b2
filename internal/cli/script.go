package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/sandbox"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/internal/text/textfile"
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
				Name: "list", Usage: "show each script, whether it is approved, and what it may do",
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
	Folder  string         `json:"folder"`
	Scripts []listedScript `json:"scripts"`
}

// listedScript is a script and what it may do. Its sandbox is null when it is open.
type listedScript struct {
	codemode.Script
	Sandbox *scripts.Sandbox `json:"sandbox"`

	rights string // "" for one that cannot run
}

func listingOf(folder codemode.Folder, all []codemode.Script) scriptListing {
	listing := scriptListing{folder.Dir, []listedScript{}}
	for _, script := range all {
		listed := listedScript{Script: script}
		source, err := textfile.ReadBytes(filepath.Join(folder.Dir, script.Name), scripts.MaxBytes)
		if err == nil && script.State != codemode.Unusable && scripts.Digest(source) == script.Digest {
			front := scripts.Read(source)
			listed.Sandbox, listed.rights = front.Sandbox, front.Describe()
		}
		listing.Scripts = append(listing.Scripts, listed)
	}
	return listing
}

// printScripts gives each a row of cells, and below it what it may do and what is wrong with it.
func (a *app) printScripts(listing scriptListing, withRights bool, cells func(codemode.Script) string) {
	width := 0
	for _, script := range listing.Scripts {
		width = max(width, utf8.RuneCountInString(script.Name))
	}
	for _, script := range listing.Scripts {
		a.out.Printf("  %s\n", strings.TrimSpace(terminal.Line(fmt.Sprintf("%-*s  %s", width, script.Name, cells(script.Script)))))
		if withRights && script.rights != "" {
			a.out.Printf("      %s\n", terminal.Line(script.rights))
		}
	}
	if withRights && slices.ContainsFunc(listing.Scripts, func(s listedScript) bool { return s.Sandbox != nil }) {
		if err := sandbox.Available(); err != nil {
			a.out.Printf("This system cannot confine a script: %v.\n", err)
		} else if !sandbox.StopsSignals() {
			a.out.Printf("Before Linux 6.12, a confined script can still signal your processes.\n")
		}
	}
	for _, script := range listing.Scripts {
		if script.Problem != "" {
			problem := finding.Finding{Severity: finding.Warning, File: script.Name, Message: script.Problem}
			if script.State == codemode.Unusable {
				problem.File = "" // the message names it
			}
			a.printFindings([]finding.Finding{problem})
		}
	}
}

func (a *app) listScripts(_ context.Context, _ *cli.Command, folder codemode.Folder) error {
	all, err := folder.List()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(listingOf(folder, all))
	}
	if len(all) == 0 {
		a.out.Printf("No scripts. Put a .sh or .py file in %s, then run `pantheon script approve NAME`.\n", a.env.Short(folder.Dir))
		return nil
	}
	a.out.Printf("Scripts in %s\n", a.env.Short(folder.Dir))
	a.printScripts(listingOf(folder, all), true, func(s codemode.Script) string { return fmt.Sprintf("%-10s  %s", s.State, s.Description) })
	if slices.ContainsFunc(all, func(s codemode.Script) bool { return s.State == codemode.Unapproved || s.State == codemode.Changed }) {
		a.out.Printf("Read a script, then allow it with `pantheon script approve NAME`.\n")
	}
	return nil
}

func (a *app) approveScripts(_ context.Context, cmd *cli.Command, folder codemode.Folder) error {
	names := cmd.Args().Slice()
	if cmd.Bool("all") == (len(names) > 0) {
		return wrongUsage(cmd, "name the scripts to approve, or pass --all")
	}
	if cmd.Bool("all") {
		all, err := folder.List()
		if err != nil {
			return err
		}
		for _, script := range all {
			if script.State != codemode.Missing {
				names = append(names, script.Name)
			}
		}
		if len(names) == 0 {
			return fmt.Errorf("there is no .sh or .py file in %s", a.env.Short(folder.Dir))
		}
	}
	all, err := folder.Approve(names, cmd.Bool("dry-run"))
	if err != nil {
		return err
	}
	return a.reportScripts(cmd, folder, all, "Approved", "Try it with `pantheon script run "+names[0]+"`. An edit withdraws the approval.")
}

func (a *app) revokeScripts(_ context.Context, cmd *cli.Command, folder codemode.Folder) error {
	all, err := folder.Revoke(cmd.Args().Slice(), cmd.Bool("dry-run"))
	if err != nil {
		return err
	}
	return a.reportScripts(cmd, folder, all, "Revoked", "This holds from the next call. Undo with `pantheon script approve NAME`.")
}

func (a *app) reportScripts(cmd *cli.Command, folder codemode.Folder, all []codemode.Script, done, next string) error {
	if a.json {
		return a.printResult(cmd, listingOf(folder, all))
	}
	if cmd.Bool("dry-run") {
		done, next = "Would "+cmd.Name, "Nothing was changed. Run it again without --dry-run."
	}
	a.out.Printf("%s %s in %s\n", done, phrase.Count(len(all), "script"), a.env.Short(folder.Dir))
	a.printScripts(listingOf(folder, all), cmd.Name == "approve", func(s codemode.Script) string { return fmt.Sprintf("%.12s", s.Digest) })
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
