package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"
)

// commandTree is the root command once the library has added its own.
func commandTree(t *testing.T) *cli.Command {
	a := &app{Streams: Streams{Out: io.Discard, Err: io.Discard}}
	root := a.program(a.commands())
	if err := root.Run(t.Context(), []string{"pantheon", "--help"}); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestTheReferenceIsWhatTheProgramSays(t *testing.T) {
	const page = "../../docs/commands.md"
	want := reference(commandTree(t))
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(page); err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("%s is out of date (%v); run UPDATE_GOLDEN=1 go test ./internal/cli", page, err)
	}
}

func reference(root *cli.Command) string {
	page := &strings.Builder{}
	page.WriteString("# Command reference\n\n" +
		"Generated from the program by `UPDATE_GOLDEN=1 go test ./internal/cli`; a test keeps it true. `--help` after any\n" +
		"command prints the same. The exit code is 0 for success, 1 for a failure or a problem found, and 2 for wrong usage.\n\n" +
		"| Command | Does |\n|---|---|\n")
	for _, cmd := range root.VisibleCommands() {
		fmt.Fprintf(page, "| [`%s`](#pantheon-%[1]s) | %s |\n", cmd.Name, cmd.Usage)
	}
	page.WriteString("\n`-C` and `--json` go with any command. Each command says which of the other shared flags it takes.\n")
	shared := slices.Concat(scopeFlags(), changeFlags())
	writeFlags(page, slices.Concat(slices.DeleteFunc(root.VisibleFlags(), func(f cli.Flag) bool { return isHelp(f) || f.Names()[0] == "version" }), shared))
	for _, cmd := range root.VisibleCommands() {
		writeCommand(page, "pantheon", cmd, shared)
	}
	return page.String()
}

func isHelp(flag cli.Flag) bool { return flag.Names()[0] == "help" }

func writeCommand(page *strings.Builder, parent string, cmd *cli.Command, shared []cli.Flag) {
	name := parent + " " + cmd.Name
	fmt.Fprintf(page, "\n%s %s\n\n", strings.Repeat("#", min(len(strings.Fields(name)), 3)), name)
	if cmd.ArgsUsage != "" {
		fmt.Fprintf(page, "`%s %s`\n\n", name, cmd.ArgsUsage)
	}
	fmt.Fprintf(page, "%s%s.\n", strings.ToUpper(cmd.Usage[:1]), cmd.Usage[1:])
	if cmd.Name == "completion" { // the library's own text, with a command for each shell
		return
	}
	about, examples, _ := strings.Cut(cmd.Description, "Examples:\n")
	if about = strings.TrimSpace(about); about != "" {
		fmt.Fprintf(page, "%s\n", about)
	}
	var own []cli.Flag
	var common []string
	for _, flag := range slices.DeleteFunc(cmd.VisibleFlags(), isHelp) {
		if slices.ContainsFunc(shared, func(f cli.Flag) bool { return f.String() == flag.String() }) {
			common = append(common, "`"+dashed(flag.Names()[0])+"`")
		} else {
			own = append(own, flag)
		}
	}
	if len(common) > 0 {
		fmt.Fprintf(page, "\nShared flags: %s.\n", strings.Join(common, ", "))
	}
	writeFlags(page, own)
	if examples != "" {
		fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+examples, "\n  ", "\n"))
	}
	for _, below := range cmd.VisibleCommands() {
		writeCommand(page, name, below, shared)
	}
}

func writeFlags(page *strings.Builder, flags []cli.Flag) {
	if len(flags) > 0 {
		page.WriteString("\n| Flag | Does |\n|---|---|\n")
	}
	for _, flag := range flags {
		spelling, usage, _ := strings.Cut(strings.ReplaceAll(flag.String(), "|", `\|`), "\t")
		spelling, _, _ = strings.Cut(spelling, " [ ") // the library spells a repeatable flag twice
		fmt.Fprintf(page, "| `%s` | %s |\n", spelling, strings.ReplaceAll(usage, "<", "&lt;"))
	}
}

// manual is each page's text by its path.
func manual(t *testing.T) map[string]string {
	pages, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Clean(page)] = string(text)
	}
	return texts
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, heading, dropped := regexp.MustCompile(`\]\(([\w./-]*\.md)?(?:#([\w-]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages := manual(t)
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, found := text, true
			if match[1] != "" {
				target, found = pages[filepath.Join(filepath.Dir(page), match[1])]
			}
			if !found || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(target, -1), func(h []string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}) {
				t.Errorf("%s: the link %s leads nowhere", page, match[0][1:])
			}
		}
	}
}

func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root := commandTree(t)
	shown := regexp.MustCompile("(?m)(?:^|^\\$ |`)pantheon ([^`#|\r\n]+)")
	for page, text := range manual(t) {
		for _, match := range shown.FindAllStringSubmatch(text, -1) {
			if word := unknownWord(root, strings.Fields(match[1])); word != "" {
				t.Errorf("%s shows `pantheon %s`, but there is no %s", page, match[1], word)
			}
		}
	}
}

// unknownWord is the first of words that should name a command or a flag, and does not.
func unknownWord(cmd *cli.Command, words []string) string {
	flags := slices.Clone(cmd.Flags)
	for _, word := range words {
		name, _, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		switch {
		case word == "--" || word == "…" || cmd.Name == "run" && cmd.ArgsUsage != "":
			return "" // the rest is another program's
		case strings.HasPrefix(word, "--"):
			if !slices.ContainsFunc(flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }) {
				return word
			}
		case cmd.Command(word) != nil:
			cmd = cmd.Command(word)
			flags = append(flags, cmd.Flags...)
		case len(cmd.Commands) > 0 && cmd.ArgsUsage == "":
			return word
		}
	}
	return ""
}
