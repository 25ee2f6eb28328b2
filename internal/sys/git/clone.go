package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/redact"
)

const (
	cloneLimit = 10 * time.Minute
	maxReply   = 1 << 20
)

// IsBare reports whether a folder is a repository without a work tree.
func IsBare(dir string) bool {
	return paths.IsDir(filepath.Join(dir, "objects")) && paths.Exists(filepath.Join(dir, "HEAD"))
}

// WithoutLogin is an address without its password or token.
func WithoutLogin(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http") {
		parsed.User = nil
		address = parsed.String()
	}
	return redact.Config(address)
}

// tiedTo ties git to one folder, whatever repository the user's variables name.
func tiedTo(env paths.Env, dir string) paths.Env {
	env.Dir = dir
	own := filepath.Join(dir, ".git")
	// The protocols leave out ext::, which runs a command.
	return env.With("GIT_DIR="+own, "GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+filepath.Join(own, "index"),
		"GIT_ALLOW_PROTOCOL=https:http:ssh:git:file", "GIT_LITERAL_PATHSPECS=1", "GIT_LFS_SKIP_SMUDGE=1")
}

// Head is the commit of the work tree whose top is dir; "" for none.
func Head(ctx context.Context, env paths.Env, dir string) string {
	if !paths.Exists(filepath.Join(dir, ".git")) {
		return ""
	}
	head, _ := Output(ctx, tiedTo(env, dir), maxReply, "rev-parse", "--verify", "HEAD") // a folder need have no commit
	return strings.TrimSpace(string(head))
}

// Clone puts one revision's folder below into the empty dir, and returns the commit. It runs nothing of the repository's.
func Clone(ctx context.Context, env paths.Env, dir, address, revision, below string) (string, error) {
	if strings.HasPrefix(revision, "-") || strings.ContainsAny(revision, ": ") {
		return "", fmt.Errorf("%q is not a branch, tag or commit", revision)
	}
	ctx, cancel := context.WithTimeout(ctx, cloneLimit)
	defer cancel()
	fetch := []string{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"}
	if below != "." {
		fetch = append(fetch, "--filter=blob:none")
	}
	var out []byte
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		// A relative hooksPath of the user's would run the repository's own hooks.
		{"config", "core.hooksPath", os.DevNull},
		{"config", "core.autocrlf", "false"},
		{"remote", "add", "--", "origin", address},
		append(fetch, "origin", revision+":refs/fetched"),
		{"checkout", "--quiet", "refs/fetched", "--", below},
		{"rev-parse", "refs/fetched^{commit}"},
	} {
		var err error
		if out, err = Output(ctx, tiedTo(env, dir), maxReply, args...); err != nil {
			return "", errors.New(phrase.OneLine(strings.ReplaceAll(err.Error(), address, WithoutLogin(address))))
		}
	}
	return strings.TrimSpace(string(out)), nil
}
