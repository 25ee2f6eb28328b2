package cli

import (
	"context"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// fetchPack gets the git pack that --pack names, or else the one that the lock pins. A dry run gets a cache of its own, which done removes.
func (a *app) fetchPack(ctx context.Context, cmd *cli.Command, scope install.Scope, options *installChoices) (_ install.Scope, done func(), err error) {
	done, pack, pinned, env := func() {}, cmd.String("pack"), "", scope.Env
	if options.Pack == nil {
		if pack, pinned = owned.Pinned(install.NewPlan(scope)); pinned == "" {
			return scope, done, nil
		}
		env.Dir = scope.Root
	} else if !roster.IsRemote(env, pack) {
		return scope, done, nil
	}
	if folder, _ := roster.PackFolder(env, pinned); cmd.Bool("dry-run") && (pinned == "" || !paths.IsDir(folder)) {
		cache, err := os.MkdirTemp("", "pantheon-pack-")
		if err != nil {
			return scope, done, err
		}
		done = func() { _ = os.RemoveAll(cache) } // it is in the system's temporary folder
		env, scope.Env = env.With("XDG_CACHE_HOME="+cache), scope.Env.With("XDG_CACHE_HOME="+cache)
	}
	if options.commit, err = roster.Fetch(ctx, env, pack, pinned); err != nil {
		done()
	} else if options.Pack != nil {
		options.Pack = new(roster.RemoteInLock(scope, pack))
	}
	return scope, done, err
}
