package plugins

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/redact"
)

const fetchLimit = 10 * time.Minute

// Job is one command's work on plugins and marketplaces.
type Job struct {
	Plan *install.Plan
	// DryRun keeps what is fetched out of the cache.
	DryRun bool
	// Invoked is the running command's first argument.
	Invoked string

	scratch []string
	opened  []*os.Root
	// toStore runs once all is planned, so that a refusal leaves nothing behind.
	toStore []func() error
}

// end fills the cache after a plan that succeeded, and removes what was fetched.
func (j *Job) end(err error) error {
	for _, store := range j.toStore {
		if err == nil && !j.DryRun {
			err = store()
		}
	}
	for _, root := range j.opened {
		_ = root.Close() // only read from
	}
	for _, dir := range j.scratch {
		_ = os.RemoveAll(dir) // it is in the system's temporary folder
	}
	return err
}

func (j *Job) env() paths.Env { return j.Plan.Scope.Env }

func (j *Job) scratchDir() (string, error) {
	dir, err := os.MkdirTemp("", "pantheon-plugin-")
	if err == nil {
		j.scratch = append(j.scratch, dir)
	}
	return dir, err
}

// source is a folder on this machine, or a git repository with perhaps a branch, tag or commit.
type source struct {
	Folder string `json:"folder,omitempty"`
	URL    string `json:"url,omitempty"`
	Ref    string `json:"ref,omitempty"`
}

// fetched is a source's files on this machine.
type fetched struct {
	dir, commit string
	// label stands for dir in messages.
	label string
}

var shorthand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w[\w.-]*/[\w.-]+?)(?:\.git)?(?:[@#](.+))?$`) })

// parseSource reads a folder, a git URL or owner/repo. A URL may end in #ref.
func parseSource(env paths.Env, text string) (source, error) {
	place, ref, _ := strings.Cut(text, "#")
	local := env.Abs(place)
	switch match := shorthand().FindStringSubmatch(text); {
	case text == "":
	case git.IsBare(local) || ref != "" && paths.Exists(filepath.Join(local, ".git")):
		return source{URL: local, Ref: ref}, nil
	case paths.IsDir(env.Abs(text)):
		return source{Folder: env.Abs(text)}, nil
	case paths.Exists(local) && filepath.Base(filepath.Dir(local)) == manifestDir:
		return source{Folder: filepath.Dir(filepath.Dir(local))}, nil
	case match != nil:
		return source{URL: "https://github.com/" + match[1] + ".git", Ref: match[2]}, nil
	case strings.Contains(place, ":") && !filepath.IsAbs(place):
		return source{URL: place, Ref: ref}, nil
	}
	return source{}, finding.BadSource.Newf("there is no folder %q", redact.Config(text)).WithFix("Give a folder, a git URL or owner/repo.")
}

// String is the source without a password or token.
func (s source) String() string {
	return strings.TrimSuffix(s.Folder+git.WithoutLogin(s.URL)+"#"+s.Ref, "#")
}

// inLock spells a place on this machine from the scope's root.
func (s source) inLock(root string) string {
	local := cmp.Or(s.Folder, strings.TrimPrefix(s.URL, "file://"))
	rel, err := filepath.Rel(root, local)
	if !filepath.IsAbs(local) || err != nil {
		return s.String()
	}
	if s.Folder == "" {
		return "./" + filepath.ToSlash(rel) + "#" + cmp.Or(s.Ref, "HEAD")
	}
	return "./" + filepath.ToSlash(rel)
}

// fetch gets a source, at a commit if one is given, and of a repository only the folder below.
func (j *Job) fetch(ctx context.Context, s source, commit, below string) (fetched, error) {
	if s.Folder != "" {
		return fetched{s.Folder, git.Head(ctx, j.env(), s.Folder), s.Folder}, nil
	}
	dir, err := j.scratchDir()
	if err != nil {
		return fetched{}, err
	}
	head, err := git.Clone(ctx, j.env(), dir, s.URL, cmp.Or(commit, s.Ref, "HEAD"), below)
	if err != nil {
		return fetched{}, finding.CloneFailed.Newf("cannot clone %s: %v", s, err)
	}
	return fetched{dir, head, s.String()}, nil
}

// fetchListed gets a plugin from where its marketplace says, and returns its folder within that.
func (j *Job) fetchListed(ctx context.Context, listed origin) (_ fetched, below string, err error) {
	market, entry := listed.market, listed.entry
	from := entry.Get("source")
	field := func(key string) string { return from.Get(key).Text() }
	refuse := func(format string, args ...any) error {
		return finding.BadSource.Atf(market.file, cmp.Or(from.Line(), entry.Line()), format, args...).
			WithFix("Clone the plugin yourself, and install that folder.")
	}
	if from.Kind() == jsonc.String {
		if below = from.Text(); !strings.HasPrefix(below, ".") && !filepath.IsAbs(below) {
			below = cmp.Or(market.root.Get("metadata", "pluginRoot").Text(), ".") + "/" + below
		}
		below, err = inside(market.file, from.Line(), below)
		return market.fetched, below, err
	}
	var got fetched
	switch kind, address := field("source"), cmp.Or(field("repo"), field("url")); kind {
	case "github", "url", "git-subdir":
		if below, err = inside(market.file, from.Line(), cmp.Or(field("path"), ".")); err != nil {
			return got, "", err
		}
		if address == "" {
			return got, "", refuse("a %s source needs a repo or url", kind)
		}
		if match := shorthand().FindStringSubmatch(address); match != nil {
			address = "https://github.com/" + match[1] + ".git"
		}
		got, err = j.fetch(ctx, source{URL: address, Ref: field("ref")}, cmp.Or(listed.pin.Commit, field("sha")), below)
		return got, below, err
	case "npm":
		return j.fetchPackage(ctx, field("package"), packageVersion(field("version"), listed.pin), field("registry"))
	case "archive":
		return j.fetchArchive(ctx, address, field("sha256"))
	case "command":
		return got, "", refuse("the plugin is made by running a command, and installing runs none")
	default:
		return got, "", refuse("the source is of the unknown kind %q", kind)
	}
}
