package cli

import (
	"encoding/json"
	"path/filepath"

	"github.com/tidwall/sjson"
	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

// printJSON writes the one document of a --json run.
func (a *app) printJSON(document any) error {
	encoder := terminal.NewJSONEncoder(a.Out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// shortened spells each finding's file as people would. It never returns nil, so JSON shows [].
func (a *app) shortened(findings []finding.Finding) []finding.Finding {
	short := make([]finding.Finding, len(findings))
	for i, f := range findings {
		if filepath.IsAbs(f.File) && a.env.Dir != "" {
			f.File = a.env.Short(f.File)
		}
		short[i] = f
	}
	return short
}

func (a *app) printFindings(findings []finding.Finding) {
	colours := map[finding.Severity]terminal.Colour{
		finding.Note: terminal.Faint, finding.Warning: terminal.Yellow, finding.Error: terminal.Red,
	}
	for _, f := range a.shortened(findings) {
		a.printLabelled(terminal.Painted{Colour: colours[f.Severity], Text: string(f.Severity)}, f.Error())
		if f.Fix != "" {
			a.printLabelled(terminal.Painted{}, f.Fix)
		}
	}
}

// printLabelled prints one line of a report: a word in the margin, and its text.
func (a *app) printLabelled(label terminal.Painted, text string) {
	a.out.Printf("  %-8s %s\n", label, a.out.Wrapped(len("  warning  "), terminal.Line(text)))
}

func (a *app) printTitle(title string) {
	a.out.Printf("%s\n", terminal.Painted{Colour: terminal.Bold, Text: terminal.Line(title)})
}

// printListing prints rows under their header and then next, or items as the one member of a JSON document.
func (a *app) printListing(member string, items any, rows [][]string, none, next string) error {
	switch {
	case a.json:
		return a.printJSON(map[string]any{member: items})
	case len(rows) == 1:
		a.out.Printf("%s\n", none)
	default:
		a.out.Table(rows)
		if next != "" {
			a.out.Printf("%s\n", next)
		}
	}
	return nil
}

// printResult is printJSON for a command that changes something, whose dry run says that it is one.
func (a *app) printResult(cmd *cli.Command, document any) error {
	if cmd.Bool("dry-run") {
		document = withDryRun(document, true)
	}
	return a.printJSON(document)
}

func withDryRun(document any, dryRun bool) json.RawMessage {
	encoded, _ := json.Marshal(document) // our own plain types always encode
	encoded, _ = sjson.SetBytes(encoded, "dry_run", dryRun)
	return encoded
}
