package cli

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/permissions"
)

func (a *app) permissionsCommand() *cli.Command {
	version := func() cli.Flag {
		return &cli.StringFlag{Name: "opencode-version", Usage: "answer for `VERSION` alone: v1 or v2"}
	}
	return &cli.Command{
		Name:        "permissions",
		Usage:       "show, explain, compare, check and verify what each agent can do",
		Description: examples("pantheon permissions show", "pantheon permissions explain hermes memory_store", `pantheon permissions who bash "git push"`, "pantheon permissions check"),
		Commands: []*cli.Command{{
			Name:        "show",
			Usage:       "show each agent's access to servers, the shell, files, the web and other agents",
			ArgsUsage:   "[AGENT]",
			Description: examples("pantheon permissions show", "pantheon permissions show hermes", "pantheon permissions show --format mermaid"),
			Flags:       []cli.Flag{version(), &cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT` is text, markdown, or mermaid for a diagram"}},
			Action:      a.showPermissions,
		}, {
			Name:        "explain",
			Usage:       "say which rule decides a call, and how to change that",
			ArgsUsage:   "AGENT TOOL [RESOURCE]",
			Description: examples("pantheon permissions explain hermes memory_store", `pantheon permissions explain iris bash "git push"`),
			Flags:       []cli.Flag{version(), &cli.BoolFlag{Name: "delegated", Usage: "answer for work that another agent has handed to AGENT"}},
			Action:      a.explainPermission,
		}, {
			Name:        "who",
			Usage:       "list the agents that may do something, and those that can have it done",
			ArgsUsage:   "ACTION [RESOURCE]",
			Description: examples("pantheon permissions who edit", `pantheon permissions who bash "git push"`, `pantheon permissions who "github_*"`),
			Flags:       []cli.Flag{version()},
			Action:      a.whoMay,
		}, {
			Name:        "diff",
			Usage:       "say what agents gain and lose since a git revision, by cause",
			Description: examples("pantheon permissions diff --base HEAD", "pantheon permissions diff --base origin/main --format markdown"),
			Flags: slices.Concat(scopeFlags(), []cli.Flag{
				&cli.StringFlag{Name: "base", Usage: "compare with the git revision `REF`"},
				&cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT` is text, or markdown for a pull request"},
			}),
			Action: a.diffPermissions,
		}, {
			Name:        "check",
			Usage:       "fail when the rules differ from what the agents declare, or breach the policy",
			Description: examples("pantheon permissions check", "pantheon permissions check --base origin/main --format github"),
			Flags: slices.Concat(scopeFlags(), []cli.Flag{
				&cli.StringFlag{Name: "base", Usage: "also fail when any agent may do more than at the git revision `REF`"},
				&cli.BoolFlag{Name: "allow-widening", Usage: "list what has widened since --base, but do not fail on it"},
				&cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT` is text, or github for annotations"},
			}),
			Action: a.checkPermissions,
		}, {
			Name:        "verify",
			Usage:       "start your OpenCode with a scripted model, and compare what it offers with show",
			Description: examples("pantheon permissions verify", "pantheon permissions verify --opencode-bin ~/.opencode/bin/opencode"),
			Flags:       []cli.Flag{&cli.StringFlag{Name: "opencode-bin", TakesFile: true, Usage: "run the OpenCode at `PATH`"}},
			Action:      interruptible(a.verifyPermissions),
		}},
	}
}

// formatOf reads --format, which is text or one of the others.
func formatOf(cmd *cli.Command, others ...string) (string, error) {
	format := cmd.String("format")
	if format != "text" && !slices.Contains(others, format) {
		return "", wrongUsage(cmd, "--format is text or %s, not %q", strings.Join(others, " or "), format)
	}
	return format, nil
}

// place is where a rule is written, as people would say it.
func (a *app) place(source permissions.Source) string {
	if source.File == "" {
		return "OpenCode's default"
	}
	return finding.Place(a.shortFile(source.File), source.Line)
}

func (a *app) shortFile(file string) string {
	return a.shortened([]finding.Finding{{File: file}})[0].File
}

// markdownText keeps a user's text from being read as Markdown or HTML.
func markdownText(text string) string {
	text = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`, "[", `\[`, "`", "\\`", "&", `\&`, "~", `\~`, "$", `\$`).Replace(terminal.Line(text))
	// Inside a word an underscore is text already.
	return edgeUnderscores().ReplaceAllStringFunc(text, func(run string) string { return strings.Repeat(`\_`, len(run)) })
}

var edgeUnderscores = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b_+`) })
