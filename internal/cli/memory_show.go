package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/store/fulltext"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

const (
	excerptBytes     = 320
	listedCharacters = 60
)

func (a *app) searchMemories(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	search := memories.Search{
		Query: strings.Join(cmd.Args().Slice(), " "), Namespace: cmd.String("namespace"), Limit: cmd.Int("limit"),
		DecayDays: cmd.Float("decay-days"), IncludeExpired: cmd.Bool("include-expired"),
	}
	found, err := store.Search(ctx, search)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(found)
	}
	query := fulltext.Parse(search.Query)
	for _, hit := range found.Hits {
		a.out.Printf("%s  %s  %s\n    ", terminal.Painted{Colour: terminal.Bold, Text: fmt.Sprint(hit.ID)}, memoryName(hit.Namespace, hit.Key)+memoryProject(hit.Project, hit.Scope),
			terminal.Painted{Colour: terminal.Faint, Text: fmt.Sprintf("%s  score %.2f", memoryDate(hit.Entry, time.Now()), hit.Score)})
		a.printMatches(query, phrase.OneLine(hit.Excerpt(query, excerptBytes)))
	}
	switch {
	case len(found.Elsewhere) > 0:
		a.out.Printf("Nothing matches in namespace %q. Search one of these, or leave out --namespace:\n", search.Namespace)
		a.printNamespaces(found.Elsewhere)
	case query.Empty():
		a.out.Printf("Nothing matches: the query has only signs and very common words.\n")
	case len(found.Hits) == 0 && !store.SeesAll():
		a.out.Printf("Nothing matches in this project. --all-projects searches the others too.\n")
	case len(found.Hits) == 0:
		a.out.Printf("Nothing matches.\n")
	}
	if found.Note != "" {
		a.out.Printf("%s\n", found.Note)
	}
	return nil
}

func (a *app) printMatches(query fulltext.Query, text string) {
	done := 0
	for _, match := range query.Matches(text) {
		a.out.Printf("%s%s", text[done:match.Start], terminal.Painted{Colour: terminal.Yellow, Text: text[match.Start:match.End]})
		done = match.End
	}
	a.out.Printf("%s\n", text[done:])
}

func memoryDate(entry memories.Entry, now time.Time) string {
	date := terminal.Line(fmt.Sprintf("%.10s", entry.CreatedAt))
	if entry.Expired(now) {
		return date + " (expired)"
	}
	return date
}

func memoryRow(entry memories.Entry, now time.Time) []string {
	text := phrase.OneLine(entry.Value)
	if opening := fmt.Sprintf("%.*s", listedCharacters, text); opening != text {
		text = opening + "…"
	}
	return []string{fmt.Sprint(entry.ID), memoryName(entry.Namespace, entry.Key) + memoryProject(entry.Project, entry.Scope), memoryDate(entry, now), text}
}

func (a *app) listMemories(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	entries, err := store.List(ctx, memories.Listing{Namespace: cmd.String("namespace"), Prefix: cmd.String("prefix"), Limit: cmd.Int("limit")})
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string][]memories.Entry{"entries": entries})
	}
	var rows [][]string
	for _, entry := range entries {
		rows = append(rows, memoryRow(entry, time.Now()))
	}
	a.out.Table(rows)
	switch {
	case len(entries) == cmd.Int("limit"):
		a.out.Printf("These are the newest %d; --limit shows more.\n", len(entries))
	case len(entries) == 0 && (cmd.IsSet("namespace") || cmd.IsSet("prefix")):
		a.out.Printf("No such memories. `pantheon memory stats` lists the namespaces.\n")
	case len(entries) == 0 && len(memories.ChromaStores(a.env)) > 0:
		a.out.Printf("No memories yet. Bring in those of an older Pantheon with `pantheon memory import`.\n")
	case len(entries) == 0 && !store.SeesAll():
		a.out.Printf("No memories here yet. Add one with `pantheon memory store TEXT`, or see other projects' with --all-projects.\n")
	case len(entries) == 0:
		a.out.Printf("No memories yet. Add one with `pantheon memory store TEXT`.\n")
	}
	return nil
}

func (a *app) showMemoryStats(ctx context.Context, _ *cli.Command, store *memories.Store) error {
	stats, err := store.Stats(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(stats)
	}
	a.out.Printf("%s in %s (%s)\n", memories.Count(int(stats.Entries)), a.env.Short(store.Path), phrase.Size(stats.FileBytes))
	a.printNamespaces(stats.Namespaces)
	if len(stats.Largest) > 0 {
		largest := stats.Largest[0]
		a.out.Printf("The largest, in %s, has %s; the limit is %s.\n",
			memoryName(largest.Namespace, largest.Key), phrase.Size(largest.Bytes), phrase.Size(int64(stats.MaxEntryBytes)))
	}
	return nil
}

func (a *app) printNamespaces(counts []memories.NamespaceCount) {
	var rows [][]string
	for _, count := range counts {
		rows = append(rows, []string{"", count.Namespace, fmt.Sprint(count.Count)})
	}
	a.out.Table(rows)
}
