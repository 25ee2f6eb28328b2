package roster

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	maxPackBytes = 100 << 20
	maxPackFiles = 20_000
)

// IsRemote reports whether --pack names a git repository, and not a folder.
func IsRemote(env paths.Env, pack string) bool {
	place, ref, _ := strings.Cut(pack, "#")
	if local := env.Abs(place); paths.Exists(local) {
		return git.IsBare(local) || ref != "" && paths.Exists(filepath.Join(local, ".git"))
	}
	return strings.Index(place, ":") > 1 // one letter is a drive
}

// PackFolder is where the cache has a pack's commit.
func PackFolder(env paths.Env, commit string) (string, error) {
	cache, err := env.Cache()
	return filepath.Join(cache, "packs", commit), err
}

// remoteFolder is "" for a scope without such a pack, or on a machine that has not fetched it.
func remoteFolder(state *owned.State) string {
	folder, err := PackFolder(state.Scope.Env, state.Settings.PackCommit)
	if err != nil || state.Settings.PackCommit == "" || !paths.IsDir(folder) {
		return ""
	}
	return folder
}

// RemoteInLock spells a repository without its login, and one on this machine from the scope's root.
func RemoteInLock(scope planning.Scope, pack string) string {
	place, ref, _ := strings.Cut(pack, "#")
	if local := scope.Env.Abs(place); paths.Exists(local) {
		place = planning.Rel(scope, local)
	}
	return git.WithoutLogin(place) + "#" + cmp.Or(ref, "HEAD")
}

// Fetch brings a pack into env's cache: the commit if one is given, else what its #REF is now.
func Fetch(ctx context.Context, env paths.Env, pack, commit string) (string, error) {
	folder, err := PackFolder(env, cmp.Or(commit, "new"))
	if err != nil || commit != "" && paths.IsDir(folder) {
		return commit, err
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(folder), ".partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	place, ref, _ := strings.Cut(pack, "#")
	if paths.Exists(env.Abs(place)) {
		place = env.Abs(place)
	}
	if commit, err = git.Clone(ctx, env, partial, place, cmp.Or(commit, ref, "HEAD"), "."); err != nil {
		return "", finding.CloneFailed.Newf("cannot clone the pack %s: %v", git.WithoutLogin(place), err)
	}
	if err := cmp.Or(os.RemoveAll(filepath.Join(partial, ".git")), vet(partial, git.WithoutLogin(place))); err != nil {
		return "", err
	}
	// Another command may have got there first.
	if folder = filepath.Join(filepath.Dir(folder), commit); !paths.IsDir(folder) {
		err = os.Rename(partial, folder)
	}
	return commit, err
}

// vet refuses a pack that is too large or has no agent, and one with a link, through which it could read this machine's files.
func vet(folder, label string) error {
	var bytes, files int64
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		top, _, _ := strings.Cut(name, "/")
		if entry.Type() == fs.ModeSymlink && (top == "agents" || top == "skills" || top == "commands" || top == owned.Routing) {
			return finding.PathOutside.At(label+"/"+name, 0, "is a link, and a pack may have none").WithFix("Replace the link with a copy.")
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if bytes, files = bytes+info.Size(), files+1; bytes > maxPackBytes || files > maxPackFiles {
			return finding.TooLarge.Atf(label, 0, "is larger than the limit of %d MiB or %d files", maxPackBytes>>20, maxPackFiles)
		}
		return nil
	})
	if err == nil && !paths.IsDir(filepath.Join(folder, "agents")) {
		return finding.PackMissing.At(label, 0, "the pack has no agents/*.md")
	}
	return err
}
