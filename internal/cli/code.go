package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/codemap"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

func (a *app) codeCommand() *cli.Command {
	return &cli.Command{
		Name:        "code",
		Usage:       "look up the project's definitions, and how they are related",
		Description: examples("pantheon code query parseConfig", "pantheon code neighbors Server.Close", "pantheon code index"),
		Commands: []*cli.Command{
			{
				Name: "index", Usage: "bring the code map up to date; query and neighbors do so by themselves", ArgsUsage: "[PATH]",
				Description: examples("pantheon code index", "pantheon code index --force src"),
				Flags:       []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "also read files that look unchanged"}},
				Action:      a.withCodeMap(a.indexCode),
			},
			{
				Name: "query", Usage: "find definitions by name or words", ArgsUsage: "WORDS...",
				Description: examples("pantheon code query parseConfig", "pantheon code query --type function retry with backoff"),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "type", Usage: "only entities of this `TYPE`, such as function, method or class"},
					&cli.IntFlag{Name: "limit", Value: 10, Usage: "show at most `N`, up to 50"},
				},
				Action: a.withCodeMap(a.queryCode),
			},
			{
				Name: "neighbors", Usage: "show what an entity contains, imports, inherits and calls, and the reverse", ArgsUsage: "ID|NAME|FILE",
				Description: examples("pantheon code neighbors Server.Close", "pantheon code neighbors --depth 2 src/app.ts", "pantheon code neighbors --relation called_by Cart.add"),
				Flags: []cli.Flag{
					&cli.IntFlag{Name: "depth", Value: 1, Usage: "follow `N` steps, up to 3"},
					&cli.StringFlag{Name: "relation", Usage: "only this `KIND`, such as called_by, possible_callers or contains"},
					&cli.IntFlag{Name: "offset", Usage: "pass over the first `N`", HideDefault: true},
				},
				Action: a.withCodeMap(a.showNeighbors),
			},
		},
	}
}

func (a *app) withCodeMap(action func(context.Context, *cli.Command, codemap.Map, string) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		call := tool.LocalCall(a.env, tool.Options{}, nil)
		call.Files = shortPaths{call.Files, a}
		if terminal.Is(a.Err) {
			call.OnProgress = func(done, total float64, _ string) {
				if a.errOut.Printf("\rIndexing %.0f of %.0f files", done, total); done == total {
					a.errOut.Printf("\r%40s\r", "")
				}
			}
		}
		m, err := codemap.For(call)
		if err != nil {
			return err
		}
		m.Patience = 0
		return action(ctx, cmd, m, strings.Join(cmd.Args().Slice(), " "))
	}
}

func (a *app) indexCode(ctx context.Context, cmd *cli.Command, m codemap.Map, path string) error {
	report, err := m.Index(ctx, path, cmd.Bool("force"))
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(report)
	}
	a.out.Printf("Indexed %s; %d unchanged or blank, %d removed, %d too large, %d of other kinds.\n",
		phrase.Count(report.Indexed, "file"), report.Skipped, report.Removed, report.LargeSkipped, report.Unsupported)
	if report.Errors > 0 {
		a.out.Printf("%s could not be read in full:\n", phrase.Count(report.Errors, "file"))
		for _, file := range report.ErrorFiles {
			a.out.Printf("  %s\n", terminal.Line(a.codePath(file)))
		}
		if more := report.Errors - len(report.ErrorFiles); more > 0 {
			a.out.Printf("  and %d more\n", more)
		}
	}
	a.endCode(report.Note, "Search with `pantheon code query NAME`.")
	return nil
}

func (a *app) queryCode(ctx context.Context, cmd *cli.Command, m codemap.Map, query string) error {
	entities, note, err := m.Query(ctx, query, cmd.String("type"), cmd.Int("limit"))
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Entities []codemap.Entity `json:"entities"`
			Note     string           `json:"note,omitempty"`
		}{entities, note})
	}
	if len(entities) == 0 {
		a.endCode(note, "Nothing matches. `pantheon code index` shows how many files the map holds.")
		return nil
	}
	for _, e := range entities {
		a.printEntity(e)
	}
	a.endCode(note, "See how one is used with `pantheon code neighbors "+entities[0].ID+"`.")
	return nil
}

func (a *app) showNeighbors(ctx context.Context, cmd *cli.Command, m codemap.Map, entity string) error {
	hood, err := codemap.Survey(ctx, m, codemap.Question{Entity: entity, Depth: cmd.Int("depth"), Relation: cmd.String("relation"), Offset: cmd.Int("offset")})
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(hood)
	}
	a.printEntity(hood.Entity)
	entities := map[string]codemap.Entity{hood.Entity.ID: hood.Entity}
	for _, e := range hood.Neighbors {
		entities[e.ID] = e
	}
	reached := map[string]bool{hood.Entity.ID: true}
	var rows [][]string
	for _, r := range hood.Relations {
		for _, id := range []string{r.SourceID, r.TargetID} {
			if entities[id].ID == "" { // it came before the offset
				entities[id], reached[id] = codemap.Entity{ID: id, Name: id}, true
			}
		}
		near, far, verb := entities[r.SourceID], entities[r.TargetID], r.Type
		if !reached[near.ID] || far.ID == hood.Entity.ID && near.ID != far.ID {
			near, far, verb = far, near, strings.ReplaceAll(codemap.Side(verb, false), "_", " ")
		}
		if reached[far.ID] = true; near.ID != hood.Entity.ID {
			verb = near.Name + " " + verb
		}
		rows = append(rows, []string{verb, far.Name, a.codePlace(far), far.ID})
	}
	for _, e := range hood.PossibleCallers {
		rows = append(rows, []string{"possibly called by", e.Name, a.codePlace(e), e.ID})
	}
	for _, e := range hood.PossibleCallees {
		rows = append(rows, []string{"possibly calls", e.Name, a.codePlace(e), e.ID})
	}
	if len(rows) == 0 {
		a.endCode(hood.Note, "No relation is certain; search the text to find other uses.")
		return nil
	}
	a.out.Printf("\n")
	a.out.Table(rows)
	a.endCode(hood.Note, "Go on from one with `pantheon code neighbors ID`.")
	return nil
}

func (a *app) printEntity(e codemap.Entity) {
	a.out.Printf("%s  %s  %s  %s\n", terminal.Painted{Colour: terminal.Bold, Text: terminal.Line(e.Name)}, e.Type,
		terminal.Line(a.codePlace(e)), terminal.Painted{Colour: terminal.Faint, Text: e.ID})
	summary, _, _ := strings.Cut(e.Docstring, "\n")
	for _, line := range []string{e.Signature, summary} {
		if line != "" {
			a.out.Printf("    %s\n", terminal.Line(line))
		}
	}
}

func (a *app) codePlace(e codemap.Entity) string {
	switch {
	case e.Language == "":
		return "(external)"
	case e.StartLine == 0:
		return a.codePath(e.FilePath)
	}
	return fmt.Sprintf("%s:%d", a.codePath(e.FilePath), e.StartLine)
}

// codePath spells a project's file from the working directory, so that a terminal can open it.
func (a *app) codePath(file string) string { return a.env.Short(filepath.Join(a.env.Project(), file)) }

func (a *app) endCode(note, next string) {
	a.out.Printf("%s\n", strings.TrimSpace(note+"\n"+next))
}
