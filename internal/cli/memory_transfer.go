package cli

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

const shownConflicts = 10

func (a *app) exportMemories(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	file, filter := cmd.Args().First(), memories.Filter{Namespace: cmd.String("namespace")}
	format := cmd.String("format")
	if extension := strings.ToLower(filepath.Ext(file)); format == "" && (extension == ".md" || extension == ".markdown") {
		format = "markdown"
	}
	export, markdown := store.ExportJSONL, false
	switch strings.ToLower(format) {
	case "markdown", "md":
		export, markdown = store.ExportMarkdown, true
	case "jsonl", "":
	default:
		return wrongUsage(cmd, "unknown format %q; there are jsonl and markdown", format)
	}
	var text bytes.Buffer
	switch {
	case file != "" && file != "-":
		count, err := export(ctx, filter, &text)
		if err != nil {
			return err
		}
		return a.saveExport(cmd, a.env.Abs(file), text.Bytes(), count)
	case a.json && markdown:
		return wrongUsage(cmd, "with --json, Markdown needs a FILE to go to")
	case a.json:
		records := []memories.Record{}
		err := store.EachRecord(ctx, filter, func(record memories.Record) error {
			records = append(records, record)
			return nil
		})
		if err != nil {
			return err
		}
		return a.printJSON(records)
	case markdown:
		_, err := export(ctx, filter, &text)
		a.out.Printf("%s", text.String())
		return err
	}
	_, err := export(ctx, filter, a.Out)
	return err
}

func (a *app) saveExport(cmd *cli.Command, path string, text []byte, count int) error {
	if a.isOwnMemoryFile(path) {
		return fmt.Errorf("%s is where the memories are kept; choose another file", a.env.Short(path))
	}
	if paths.Exists(path) && !cmd.Bool("force") {
		return fmt.Errorf("%s exists; pass --force to replace it", a.env.Short(path))
	}
	if !cmd.Bool("dry-run") {
		if err := atomicfile.Write(path, text, 0o600); err != nil {
			return err
		}
	}
	if a.json {
		return a.printResult(cmd, struct {
			Exported int    `json:"exported"`
			File     string `json:"file"`
		}{count, path})
	}
	a.out.Printf("%s %s to %s\n", didOrWould(cmd, "Exported"), memories.Count(count), a.env.Short(path))
	return nil
}

func (a *app) isOwnMemoryFile(path string) bool {
	own, err := memories.Path(a.env)
	return err == nil && paths.Same(path, own)
}

type importedSource struct {
	Source string `json:"source"`
	memories.Imported
}

func (a *app) importMemories(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	sources := cmd.Args().Slice()
	if len(sources) == 0 {
		sources = memories.ChromaStores(a.env)
	}
	ctx, stop := process.UntilInterrupted(ctx)
	defer stop()
	reports, conflicts := []importedSource{}, 0
	for _, source := range sources {
		report, err := a.importSource(ctx, store, source, cmd.Bool("replace"))
		if err != nil {
			return err
		}
		reports, conflicts = append(reports, report), conflicts+len(report.Conflicts)
		if !a.json {
			a.printImported(cmd, report)
		}
	}
	if err := a.embedIfPossible(ctx, store); err != nil {
		return err
	}
	if a.json {
		if err := a.printResult(cmd, map[string][]importedSource{"sources": reports}); err != nil {
			return err
		}
	} else if len(sources) == 0 {
		a.out.Printf("Found no ChromaDB store of an older Pantheon. To import a file, run `pantheon memory import PATH`.\n")
	}
	if conflicts > 0 {
		return errReported
	}
	return nil
}

func (a *app) importSource(ctx context.Context, store *memories.Store, source string, replace bool) (report importedSource, err error) {
	var records []memories.Record
	if source == "-" {
		report.Source = "standard input"
		records, err = memories.ReadExport(a.In, report.Source)
	} else {
		report.Source = a.env.Abs(source)
		records, err = memories.ReadSource(report.Source)
	}
	if err != nil {
		return report, err
	}
	bar := terminal.NewProgress(a.Err, "Importing", len(records))
	defer bar.Clear()
	if report.Imported, err = store.Import(ctx, records, replace, bar.Show); err != nil && report.Added > 0 {
		err = fmt.Errorf("the import stopped after %s, and running it again adds the rest: %w", memories.Count(report.Added), err)
	}
	return report, err
}

func (a *app) printImported(cmd *cli.Command, report importedSource) {
	if filepath.IsAbs(report.Source) {
		report.Source = a.env.Short(report.Source)
	}
	a.out.Printf("%s %s from %s", didOrWould(cmd, "Imported"), memories.Count(report.Added+report.Replaced), terminal.Line(report.Source))
	if report.Replaced > 0 {
		a.out.Printf("; %d in place of another text", report.Replaced)
	}
	if report.Present > 0 {
		a.out.Printf("; %d already here", report.Present)
	}
	a.out.Printf("\n")
	if len(report.Conflicts) == 0 {
		return
	}
	a.out.Printf("Left out %s whose key holds another text here:\n", memories.Count(len(report.Conflicts)))
	for _, name := range report.Conflicts[:min(len(report.Conflicts), shownConflicts)] {
		a.out.Printf("  %s\n", memoryName(name.Namespace, &name.Key))
	}
	if more := len(report.Conflicts) - shownConflicts; more > 0 {
		a.out.Printf("  and %d more, which --json lists\n", more)
	}
	a.out.Printf("To take the imported text, run it again with --replace.\n")
}
