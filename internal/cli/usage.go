package cli

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/text/suggest"
)

// usageError is a command line that makes no sense; it exits with 2.
type usageError struct {
	command string
	message string
}

func (e usageError) Error() string { return e.message }

func wrongUsage(cmd *cli.Command, format string, args ...any) error {
	return usageError{cmd.FullName(), fmt.Sprintf(format, args...)}
}

// arity is how many arguments an ArgsUsage allows. In it, " | " parts alternatives, what follows a [ is
// optional, and a flag stands for no argument. Dots repeat an argument, but after a comma only a part of one.
func arity(usage string) (least, most int) {
	least = math.MaxInt
	for alternative := range strings.SplitSeq(usage, " | ") {
		alternative, _, _ = strings.Cut(" "+alternative, " --")
		required, _, _ := strings.Cut(alternative, " [")
		least, most = min(least, len(strings.Fields(required))), max(most, len(strings.Fields(alternative)))
	}
	if usage = strings.ReplaceAll(usage, "...", "…"); strings.Count(usage, "…") > strings.Count(usage, ",…") {
		most = math.MaxInt
	}
	return least, most
}

// arguments returns the positional arguments, of which there must be least to most.
func arguments(cmd *cli.Command, least, most int) ([]string, error) {
	args := cmd.Args().Slice()
	if len(args) < least {
		return nil, wrongUsage(cmd, "missing argument: %s %s", cmd.FullName(), cmd.ArgsUsage)
	}
	if len(args) > most {
		return nil, wrongUsage(cmd, "unexpected argument %q", args[most])
	}
	return args, nil
}

// examples is the part of a command's help that shows it in use.
func examples(lines ...string) string {
	return "Examples:\n  " + strings.Join(lines, "\n  ")
}

// reportWrongUsage makes every command refuse an unknown flag or subcommand, and
// more or fewer arguments than its ArgsUsage shows, so that no action has to count them.
func reportWrongUsage(cmd *cli.Command) {
	cmd.OnUsageError = flagError
	cmd.DisableSliceFlagSeparator = true
	if action := cmd.Action; action == nil {
		cmd.Action = unknownSubcommand
	} else {
		cmd.Action = func(ctx context.Context, cmd *cli.Command) error {
			least, most := arity(cmd.ArgsUsage)
			if _, err := arguments(cmd, least, most); err != nil {
				return err
			}
			return action(ctx, cmd)
		}
	}
	// Otherwise `memory search help` would print help.
	cmd.HideHelpCommand = len(cmd.Commands) == 0
	if len(cmd.Commands) == 0 {
		cmd.CommandNotFound = helpDespiteArguments
	}
	for _, sub := range cmd.Commands {
		reportWrongUsage(sub)
	}
}

// helpDespiteArguments answers `serve bridge --help`, whose argument would be taken for a help topic.
func helpDespiteArguments(ctx context.Context, cmd *cli.Command, _ string) {
	_ = cli.ShowCommandHelp(ctx, cmd.Lineage()[1], cmd.Name) // it fails only on an unknown name
}

func flagError(_ context.Context, cmd *cli.Command, err error, _ bool) error {
	typed, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: ")
	if !unknown {
		return wrongUsage(cmd, "%v", err)
	}
	var known []string
	for _, c := range cmd.Lineage() {
		for _, name := range c.VisibleFlags() {
			known = append(known, dashed(name.Names()[0]))
		}
	}
	typed = dashed(strings.TrimLeft(typed, "-"))
	hint := ""
	// Any one letter is near to any other.
	if len(typed) > len("-x") || strings.EqualFold(typed, "-C") {
		hint = suggest.Hint(typed, known)
	}
	if hint == "" && strings.Contains(cmd.ArgsUsage, "-- COMMAND") {
		hint = "; a command goes after --"
	}
	return wrongUsage(cmd, "unknown flag %s%s", typed, hint)
}

func dashed(flag string) string {
	if len(flag) == 1 {
		return "-" + flag
	}
	return "--" + flag
}

func unknownSubcommand(_ context.Context, cmd *cli.Command) error {
	if !cmd.Args().Present() {
		if cmd == cmd.Root() {
			return cli.ShowRootCommandHelp(cmd)
		}
		return cli.ShowSubcommandHelp(cmd)
	}
	var known []string
	for _, sub := range cmd.VisibleCommands() {
		known = append(known, sub.Name)
	}
	typed := cmd.Args().First()
	return wrongUsage(cmd, "unknown command %q%s", typed, suggest.Hint(typed, known))
}
