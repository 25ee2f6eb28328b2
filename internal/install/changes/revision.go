package changes

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/git"
)

const (
	maxGitBytes = 256 << 20
	maxLinks    = 40
	linkMode    = "120000"
)

// revision is a scope's files in one commit.
type revision struct {
	run          func(args ...string) ([]byte, error)
	root, prefix string // the scope's folder, on disk and in the repository
	blobs        map[string]blob
	names        []string // of the blobs, sorted
	listing      map[string]bool
	// failure is the first read that failed, which the evaluator would take for a broken file.
	failure error
}

type blob struct {
	id   string
	link bool
	data []byte
}

func openRevision(ctx context.Context, scope planning.Scope, ref string) (*revision, error) {
	env := scope.Env
	env.Dir = scope.Root
	r := &revision{root: scope.Root, blobs: map[string]blob{}, listing: map[string]bool{}}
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
	r.names = slices.Sorted(maps.Keys(r.blobs))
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
	rel, err := filepath.Rel(r.root, file)
	if err != nil {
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
	// Most files have not changed, and a hash says so sooner than git starts.
	if b, known := r.blobs[name]; known && b.data == nil {
		if data, _ := (opencode.Disk{}).Read(file); data != nil && blobID(data, len(b.id)) == b.id {
			b.data = data
			r.blobs[name] = b
		}
	}
	return r.content(name)
}

func blobID(data []byte, digits int) string {
	hash := sha1.New()
	if digits > 2*sha1.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00%s", len(data), data)
	return hex.EncodeToString(hash.Sum(nil))
}

// List implements opencode.Files.
func (r *revision) List(dir string) ([]string, error) {
	folder, err := r.locate(dir)
	if err != nil {
		return opencode.Disk{}.List(dir)
	}
	if r.listing[folder] {
		return nil, nil // a link has led back here
	}
	r.listing[folder] = true
	defer delete(r.listing, folder)
	var names []string
	for _, below := range r.below(folder + "/") {
		var linked []string
		if r.blobs[folder+"/"+below].link {
			linked, _ = r.List(filepath.Join(dir, filepath.FromSlash(below))) // a link to a file lists nothing
		}
		for _, name := range linked {
			names = append(names, below+"/"+name)
		}
		if linked == nil {
			names = append(names, below)
		}
	}
	slices.Sort(names)
	return names, nil
}

// below are the names that start with prefix, without it.
func (r *revision) below(prefix string) (names []string) {
	at, _ := slices.BinarySearch(r.names, prefix)
	for ; at < len(r.names) && strings.HasPrefix(r.names[at], prefix); at++ {
		names = append(names, r.names[at][len(prefix):])
	}
	return names
}
