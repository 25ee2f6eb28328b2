package access

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	maxGitBytes = 256 << 20
	maxLinks    = 40
	linkMode    = "120000"
)

// GainsSince compares a git revision with the files as they are, and as an install would leave them.
func GainsSince(ctx context.Context, w *install.Workspace, ref string) ([]Gain, error) {
	base, err := openRevision(ctx, w.Scope, ref)
	if err != nil {
		return nil, err
	}
	later := []opencode.Files{opencode.Disk{}}
	if len(w.Drift) > 0 {
		later = append(later, w.Plan)
	}
	gains := Gains(w.Scope, base, later...)
	return gains, base.failure
}

// revision is a scope's files in one commit.
type revision struct {
	run          func(args ...string) ([]byte, error)
	root, prefix string // the scope's folder, on disk and in the repository
	blobs        map[string]blob
	// failure is the first read that failed, which the evaluator would take for a broken file.
	failure error
}

type blob struct {
	id   string
	link bool
	data []byte
}

func openRevision(ctx context.Context, scope install.Scope, ref string) (*revision, error) {
	env := scope.Env
	env.Dir = scope.Root
	r := &revision{root: scope.Root, blobs: map[string]blob{}}
	r.run = func(args ...string) ([]byte, error) { return git.Output(ctx, env, maxGitBytes, args...) }
	prefix, err := r.run("rev-parse", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("--base needs a git repository: %w", err)
	}
	r.prefix = strings.TrimRight(string(prefix), "\r\n")
	tree, err := r.run("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", ref)
	if err != nil {
		return nil, finding.BaseUnknown.Newf("cannot read the revision %q: %v", ref, err)
	}
	for line := range strings.SplitSeq(string(tree), "\x00") {
		head, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) == 3 && fields[1] == "blob" {
			r.blobs[name] = blob{id: fields[2], link: fields[0] == linkMode}
		}
	}
	return r, nil
}

func (r *revision) content(name string) ([]byte, error) {
	b, known := r.blobs[name]
	if !known || b.data != nil {
		return b.data, nil
	}
	data, err := r.run("cat-file", "blob", b.id)
	if err != nil {
		r.failure = errors.Join(r.failure, err)
		return nil, err
	}
	b.data = append([]byte{}, data...)
	r.blobs[name] = b
	return b.data, nil
}

// locate gives a file's name in the commit, following links as a checkout would.
// One that leads out of the repository has no history, and gives fs.ErrNotExist.
func (r *revision) locate(file string) (string, error) {
	rel, inside := paths.Within(r.root, file)
	if !inside {
		return "", fs.ErrNotExist
	}
	name, rest := "", strings.Split(path.Join(r.prefix, filepath.ToSlash(rel)), "/")
	for links := 0; len(rest) > 0; {
		name, rest = path.Join(name, rest[0]), rest[1:]
		if !r.blobs[name].link {
			continue
		}
		target, err := r.content(name)
		if links++; err != nil || links > maxLinks || path.IsAbs(string(target)) {
			return "", fs.ErrNotExist
		}
		name, rest = path.Dir(name), append(strings.Split(string(target), "/"), rest...)
	}
	if strings.HasPrefix(name, "../") {
		return "", fs.ErrNotExist
	}
	return name, nil
}

// Read implements opencode.Files.
func (r *revision) Read(file string) ([]byte, error) {
	name, err := r.locate(file)
	if err != nil {
		return opencode.Disk{}.Read(file)
	}
	return r.content(name)
}

// List implements opencode.Files.
func (r *revision) List(dir string) ([]string, error) {
	folder, err := r.locate(dir)
	if err != nil {
		return opencode.Disk{}.List(dir)
	}
	var names []string
	for name := range r.blobs {
		if below, ok := strings.CutPrefix(name, folder+"/"); ok {
			names = append(names, below)
		}
	}
	slices.Sort(names)
	return names, nil
}
