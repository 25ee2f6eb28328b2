package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/sys/version"
)

func (a *app) versionCommand() *cli.Command {
	return &cli.Command{
		Name:        "version",
		Usage:       "print the version and commit",
		Description: examples("pantheon version", "pantheon version --json", "pantheon --version"),
		Action:      func(context.Context, *cli.Command) error { return a.printVersion() },
	}
}

func (a *app) printVersion() error {
	build := struct {
		Version string `json:"version"`
		Commit  string `json:"commit"`
	}{version.Number(), version.Commit()}
	if a.json {
		return a.printJSON(build)
	}
	a.out.Printf("pantheon %s (commit %s)\n", build.Version, build.Commit)
	return nil
}
