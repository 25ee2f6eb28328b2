package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

func (a *app) memoryModelCommand() *cli.Command {
	return &cli.Command{
		Name: "model", Usage: "manage the model that finds memories by their meaning",
		Description: examples("pantheon memory model install", "pantheon memory model status"),
		Commands: []*cli.Command{
			{
				Name: "install", Usage: "download the model, or copy it from DIR, and embed the memories", ArgsUsage: "[DIR]",
				Description: "It gets " + embedding.Name + " from huggingface.co,\nor from the mirror that HF_ENDPOINT names.\n\n" +
					examples("pantheon memory model install", "pantheon memory model install ./all-MiniLM-L6-v2"),
				Flags:  []cli.Flag{dryRunFlag()},
				Action: a.withModel(a.installModel),
			},
			{
				Name: "status", Usage: "check the model, and count the memories that it covers",
				Description: examples("pantheon memory model status --json"),
				Action:      a.withModel(a.showModel),
			},
			{
				Name: "remove", Usage: "delete the model and its vectors; the memories stay",
				Description: examples("pantheon memory model remove"),
				Flags:       []cli.Flag{dryRunFlag()},
				Action:      a.withModel(a.removeModel),
			},
		},
	}
}

// The states of a model.
const (
	modelReady   = "ready"
	modelMissing = "missing"
	modelDamaged = "damaged"
)

type modelReport struct {
	Model   string `json:"model"`
	Folder  string `json:"folder"`
	Bytes   int64  `json:"bytes"`
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	memories.Coverage
}

func (a *app) withModel(action func(context.Context, *cli.Command, *memories.Store, modelReport) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		folder, err := embedding.Folder(a.env)
		if err != nil {
			return err
		}
		store, err := memories.New(a.env)
		if err != nil {
			return err
		}
		report := modelReport{Model: embedding.Name, Folder: folder, Bytes: embedding.Bytes(), State: modelReady}
		if err := embedding.Check(folder); errors.Is(err, embedding.ErrMissing) {
			report.State = modelMissing
		} else if err != nil {
			report.State, report.Problem = modelDamaged, err.Error()
		}
		if report.Coverage, err = store.Coverage(ctx); err == nil {
			err = action(ctx, cmd, store, report)
		}
		return errors.Join(err, store.Close())
	}
}

func (a *app) installModel(ctx context.Context, cmd *cli.Command, store *memories.Store, report modelReport) (err error) {
	source := embedding.FromFolder(a.env.Abs(cmd.Args().First()))
	if !cmd.Args().Present() {
		if source, err = embedding.FromHub(a.env); err != nil {
			return err
		}
	}
	if cmd.Bool("dry-run") {
		if report.State == modelReady {
			return a.endModel(cmd, report, "The model is installed. Would embed %s.", memories.Count(int(report.Waiting)))
		}
		return a.endModel(cmd, report, "Would get %s (%s)\nfrom %s, and embed %s.",
			report.Model, phrase.Size(report.Bytes), terminal.Line(source.Place), memories.Count(int(report.Waiting)))
	}
	ctx, stop := process.UntilInterrupted(ctx)
	defer stop()
	did := "The model was installed already"
	if report.State != modelReady {
		bar := terminal.NewProgress(a.Err, "Getting the model, in MB", int(report.Bytes>>20)+1)
		err := embedding.Install(ctx, report.Folder, source, func(bytes int64) { bar.Show(int(bytes >> 20)) })
		if bar.Clear(); err != nil && !cmd.Args().Present() {
			return fmt.Errorf("%w; try again, set HF_ENDPOINT to a mirror, or give a folder that has the model", err)
		} else if err != nil {
			return err
		}
		did, report.State, report.Problem = "Installed "+report.Model, modelReady, ""
	}
	if err := a.embedMemories(ctx, store); err != nil {
		return err
	}
	waited := report.Waiting
	if report.Coverage, err = store.Coverage(ctx); err != nil {
		return err
	}
	return a.endModel(cmd, report, "%s. Embedded %s.\n`pantheon memory search` and the agents now find memories by meaning too.",
		did, memories.Count(int(max(waited-report.Waiting, 0))))
}

func (a *app) embedMemories(ctx context.Context, store *memories.Store) error {
	coverage, err := store.Coverage(ctx)
	if err != nil {
		return err
	}
	bar := terminal.NewProgress(a.Err, "Embedding", int(coverage.Waiting))
	defer bar.Clear()
	if err := store.Embed(ctx, bar.Show); err != nil {
		return fmt.Errorf("embedding stopped, and `pantheon memory model install` goes on with it: %w", err)
	}
	return nil
}

// embedIfPossible follows a command that left many entries without vectors. A search reports a model that is not sound.
func (a *app) embedIfPossible(ctx context.Context, store *memories.Store) error {
	if !store.HasModel() {
		return nil
	}
	return a.embedMemories(ctx, store)
}

func (a *app) showModel(_ context.Context, cmd *cli.Command, _ *memories.Store, report modelReport) error {
	place := terminal.Line(a.env.Short(report.Folder))
	switch report.State {
	case modelMissing:
		return a.endModel(cmd, report, "No model is installed, so memories are found by their words only.\n`pantheon memory model install` downloads one (%s).", phrase.Size(report.Bytes))
	case modelDamaged:
		return cmp.Or(a.endModel(cmd, report, "In %s,\n%s.\nMemories are found by their words only. `pantheon memory model install` mends it.", place, terminal.Line(report.Problem)), errReported)
	}
	next := ""
	if report.Waiting > 0 {
		next = "\n`pantheon memory model install` embeds the rest."
	}
	return a.endModel(cmd, report, "%s (%s) is ready\nin %s.\nIt covers %d of %s.%s",
		report.Model, phrase.Size(report.Bytes), place, max(report.Entries-report.Waiting, 0), memories.Count(int(report.Entries)), next)
}

func (a *app) removeModel(ctx context.Context, cmd *cli.Command, store *memories.Store, report modelReport) error {
	had := report.State != modelMissing || report.Waiting < report.Entries
	if !cmd.Bool("dry-run") {
		if err := os.RemoveAll(report.Folder); err != nil {
			return fmt.Errorf("%w; close the programs that use the model, and try again", err)
		}
		if err := store.DropVectors(ctx); err != nil {
			return err
		}
		report.State, report.Problem, report.Waiting = modelMissing, "", report.Entries
	}
	if !had {
		return a.endModel(cmd, report, "No model is installed.")
	}
	return a.endModel(cmd, report, "%s the model and its vectors. Words still find every memory.", didOrWould(cmd, "Removed"))
}

func (a *app) endModel(cmd *cli.Command, report modelReport, format string, args ...any) error {
	if a.json {
		return a.printResult(cmd, report)
	}
	if a.out.Printf(format+"\n", args...); cmd.Bool("dry-run") {
		a.out.Printf("Nothing was changed. Run it again without --dry-run.\n")
	}
	return nil
}
