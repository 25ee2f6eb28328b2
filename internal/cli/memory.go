package cli

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// maxMemoryInput bounds a text from standard input. The store's own limit is lower, unless raised.
const maxMemoryInput = 64 << 20

func (a *app) memoryCommand() *cli.Command {
	namespace := func(usage string) cli.Flag {
		return &cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: usage}
	}
	allProjects := func(usage string) cli.Flag {
		return &cli.BoolFlag{Name: "all-projects", Aliases: []string{"a"}, Usage: usage}
	}
	limit := func(value int) cli.Flag {
		return &cli.IntFlag{Name: "limit", Value: value, Usage: "show at most `N`", Validator: func(n int) error {
			if n < 1 {
				return errors.New("it must be 1 or more")
			}
			return nil
		}}
	}
	return &cli.Command{
		Name:        "memory",
		Usage:       "search, edit, export and import what agents remember",
		Description: examples("pantheon memory search which database does billing use", "pantheon memory list", "pantheon memory import"),
		Commands: []*cli.Command{
			{
				Name: "search", Usage: "find memories by words or meaning, best match first", ArgsUsage: "WORDS...",
				Description: examples("pantheon memory search which database does billing use", "pantheon memory search -n shop --json ABC-123"),
				Flags: []cli.Flag{
					namespace("search only this `NAME`"), limit(5), allProjects("also search other projects' own memories"),
					&cli.FloatFlag{Name: "decay-days", Usage: "prefer recent memories: a score halves in `N` days", HideDefault: true},
					&cli.BoolFlag{Name: "include-expired", Usage: "also search expired memories"},
				},
				Action: a.withMemories(a.searchMemories),
			},
			{
				Name: "store", Usage: "remember a text, or with - what is on standard input", ArgsUsage: "TEXT... | -",
				Description: examples("pantheon memory store --key billing-db Billing uses Postgres.", "pantheon memory store --ttl 72h - < notes.md"),
				Flags: []cli.Flag{
					namespace("store it under this `NAME`"), allProjects("store it for every project"),
					&cli.StringFlag{Name: "key", Usage: "a `KEY` that is unique in the namespace"},
					&cli.StringFlag{Name: "metadata", Usage: "`JSON` to keep with it"},
					&cli.DurationFlag{Name: "ttl", Usage: "hide it from searches after this `TIME`, such as 72h", HideDefault: true},
					&cli.BoolFlag{Name: "replace", Usage: "update the memory that has this key"}, dryRunFlag(),
				},
				Action: a.withMemories(a.storeMemory),
			},
			{
				Name: "list", Usage: "show memories, newest first",
				Description: examples("pantheon memory list", "pantheon memory list -n shop --prefix adr- --json"),
				Flags: []cli.Flag{
					namespace("list only this `NAME`"), &cli.StringFlag{Name: "prefix", Usage: "only keys that start with `TEXT`"}, limit(20),
					allProjects("also list other projects' own memories"),
				},
				Action: a.withMemories(a.listMemories),
			},
			{
				Name: "forget", Usage: "delete a memory, or all expired ones", ArgsUsage: "ID | --key KEY | --expired",
				Description: examples("pantheon memory forget 12", "pantheon memory forget -n shop --key billing-db", "pantheon memory forget --expired --dry-run"),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "key", Usage: "the memory's `KEY`"}, namespace("the `NAME` under which the key is looked up"),
					&cli.BoolFlag{Name: "expired", Usage: "delete the expired memories of every namespace"}, allProjects("reach other projects' own memories too"), dryRunFlag(),
				},
				Action: a.withMemories(a.forgetMemories),
			},
			{
				Name: "stats", Usage: "count memories by namespace", Description: examples("pantheon memory stats --json"),
				Flags:  []cli.Flag{allProjects("also count other projects' own memories")},
				Action: a.withMemories(a.showMemoryStats),
			},
			a.memoryDigestCommand(),
			a.memoryModelCommand(),
			{
				Name: "export", Usage: "write all projects' memories as JSONL, which import reads, or as Markdown", ArgsUsage: "[FILE]",
				Description: examples("pantheon memory export memories.jsonl", "pantheon memory export -n shop --format markdown"),
				Flags: []cli.Flag{
					namespace("export only this `NAME`"),
					&cli.StringFlag{Name: "format", Usage: "`jsonl` or markdown; by default, as FILE's name says"},
					&cli.BoolFlag{Name: "force", Usage: "replace FILE if it exists"}, dryRunFlag(),
				},
				Action: a.withAllMemories(a.exportMemories),
			},
			{
				Name: "import", Usage: "add the memories of a ChromaDB store, another memory.db or an export", ArgsUsage: "[PATH | -]",
				Description: "Without a path, it looks for the ChromaDB store of an older Pantheon.\n\n" +
					examples("pantheon memory import", "pantheon memory import --dry-run laptop/memory.db"),
				Flags:  []cli.Flag{&cli.BoolFlag{Name: "replace", Usage: "where a key holds another text here, take the imported one"}, dryRunFlag()},
				Action: a.withAllMemories(a.importMemories),
			},
			{
				Name: "repair", Usage: "rebuild the search indexes from the stored memories", Description: examples("pantheon memory repair"),
				Flags:  []cli.Flag{dryRunFlag()},
				Action: a.withAllMemories(a.repairMemories),
			},
		},
	}
}

type memoryAction func(context.Context, *cli.Command, *memories.Store) error

// withMemories gives an action what the installed server would see from here.
func (a *app) withMemories(action memoryAction) cli.ActionFunc {
	return a.withAllMemories(func(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
		choice, err := a.installedMemory()
		if err != nil {
			return err
		}
		if store, err = store.For(tool.LocalCall(a.env, tool.Options{Memory: choice}, nil)); err != nil {
			return err
		}
		if cmd.Bool("all-projects") {
			store = store.Across()
		}
		return action(ctx, cmd, store)
	})
}

// withAllMemories gives a dry run a copy of the store, so that it reports what would really happen.
func (a *app) withAllMemories(action memoryAction) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		store, err := memories.New(a.env)
		if err == nil && cmd.Bool("dry-run") {
			store, err = store.Rehearsal()
		}
		if err != nil {
			return err
		}
		err = action(ctx, cmd, store)
		if cmd.Bool("dry-run") && err == nil && !a.json {
			a.out.Printf("Nothing was changed. Run it again without --dry-run.\n")
		}
		return errors.Join(err, store.Close())
	}
}

// didOrWould is the verb that starts a report.
func didOrWould(cmd *cli.Command, did string) string {
	if cmd.Bool("dry-run") {
		return "Would " + cmd.Name
	}
	return did
}

func (a *app) storeMemory(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	draft := memories.Draft{
		Namespace: cmd.String("namespace"), Key: cmd.String("key"), Value: strings.Join(cmd.Args().Slice(), " "),
		Metadata: memories.Metadata(cmd.String("metadata")), Replace: cmd.Bool("replace"),
	}
	if cmd.IsSet("ttl") {
		draft.TTLSeconds = new(int64(math.Ceil(cmd.Duration("ttl").Seconds())))
	}
	if draft.Value == "-" {
		raw, err := textfile.ReadAll(a.In, "standard input", maxMemoryInput)
		if err != nil {
			return err
		}
		draft.Value = strings.ReplaceAll(string(textfile.Decode(raw)), "\r\n", "\n")
	}
	stored, err := store.Put(ctx, draft)
	if errors.As(err, new(memories.Duplicate)) {
		return errors.New(err.Error() + "; pass --replace to update it")
	} else if err != nil {
		return err
	}
	if a.json {
		return a.printResult(cmd, stored)
	}
	verb := "Stored"
	if stored.Replaced {
		verb = "Replaced"
	}
	a.out.Printf("%s memory %d in %s%s\n", didOrWould(cmd, verb), stored.ID, memoryName(stored.Namespace, stored.Key), memoryProject(stored.Project, stored.Scope))
	if len(stored.Redacted) > 0 {
		a.out.Printf("Redacted: %s\n", strings.Join(stored.Redacted, ", "))
	}
	return nil
}

func (a *app) forgetMemories(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	byID, byKey, expired := cmd.Args().Present(), cmd.IsSet("key"), cmd.Bool("expired")
	if byID && byKey || expired == (byID || byKey) || cmd.IsSet("namespace") && !byKey {
		return wrongUsage(cmd, "give one of an id, --key (with its --namespace) and --expired")
	}
	report := struct {
		Deleted int             `json:"deleted"`
		Entry   *memories.Entry `json:"entry,omitempty"`
	}{Deleted: 1}
	id, err := strconv.ParseInt(cmd.Args().First(), 10, 64)
	switch {
	case expired:
		report.Deleted, err = store.ForgetExpired(ctx)
	case byKey:
		report.Entry, err = store.Forget(ctx, memories.ByKey(cmd.String("namespace"), cmd.String("key")))
	case err != nil:
		return wrongUsage(cmd, "%q is not an id; for a key, use --key", cmd.Args().First())
	default:
		report.Entry, err = store.Forget(ctx, memories.ByID(id))
	}
	if err != nil {
		return err
	}
	if a.json {
		return a.printResult(cmd, report)
	}
	a.out.Printf("%s %s\n", didOrWould(cmd, "Forgot"), memories.Count(report.Deleted))
	if report.Entry != nil {
		a.out.Table([][]string{memoryRow(*report.Entry, time.Now())})
	}
	return nil
}

func (a *app) repairMemories(ctx context.Context, cmd *cli.Command, store *memories.Store) error {
	indexed, err := store.Repair(ctx)
	if err == nil {
		err = a.embedIfPossible(ctx, store)
	}
	if err != nil {
		return err
	}
	if a.json {
		return a.printResult(cmd, map[string]int64{"indexed": indexed})
	}
	a.out.Printf("%s the search indexes of %s\n", didOrWould(cmd, "Rebuilt"), memories.Count(int(indexed)))
	return nil
}

func memoryName(namespace string, key *string) string {
	if key != nil {
		namespace += "/" + *key
	}
	return terminal.Line(namespace)
}

// memoryProject follows an entry's name.
func memoryProject(project, scope string) string {
	switch {
	case project == "":
		return ""
	case scope == memories.OwnScope:
		return " (only in " + terminal.Line(project) + ")"
	}
	return " (from " + terminal.Line(project) + ")"
}
