package git

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

// identifyPatience bounds the walk to the first commit of a very long history.
const identifyPatience = 3 * time.Second

// Checkout is what tells one repository from another. What is not known is empty.
type Checkout struct {
	Remote string `json:"remote,omitempty"` // origin as host/path, without scheme, port or login
	Root   string `json:"root,omitempty"`   // the first commit, which a shallow clone lacks
	Folder string `json:"folder,omitempty"` // the main worktree, or a folder outside any repository
}

// Name is what people call the repository.
func (c Checkout) Name() string {
	return strings.TrimSuffix(path.Base(filepath.ToSlash(cmp.Or(c.Remote, c.Folder))), ".git")
}

// Identify describes the repository that holds a folder. A home or top folder has no
// identity, and a repository there, as for dotfiles, does not claim the folders below it.
func Identify(env paths.Env, folder string) Checkout {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	isTop := func(dir string) bool { return env.IsGlobal(dir) || filepath.Dir(dir) == dir }
	if isTop(folder) {
		return Checkout{}
	}
	for dir := folder; !isTop(dir); dir = filepath.Dir(dir) {
		if paths.Exists(filepath.Join(dir, ".git")) {
			return identifyRepository(In(env, dir))
		}
	}
	return Checkout{Folder: folder}
}

// In is env in a folder, without the variables by which a git hook names its own repository.
func In(env paths.Env, dir string) paths.Env {
	return paths.Env{Dir: dir, Vars: slices.DeleteFunc(slices.Clone(env.Vars), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})}
}

func identifyRepository(env paths.Env) Checkout {
	ctx, cancel := context.WithTimeout(context.Background(), identifyPatience)
	defer cancel()
	ask := func(args ...string) string {
		out, _ := Output(ctx, env, maxErrorBytes, args...) // what git cannot tell stays unknown
		return strings.TrimSpace(string(out))
	}
	c, gitDir := Checkout{Folder: env.Dir}, filepath.Join(env.Dir, ".git")
	if !paths.IsDir(gitDir) {
		if common := ask("rev-parse", "--git-common-dir"); common != "" {
			if gitDir = env.Abs(common); filepath.Base(gitDir) == ".git" {
				c.Folder = filepath.Dir(gitDir)
			}
		}
	}
	origin := ""
	for line := range strings.Lines(ask("config", "--local", "--get-regexp", `^remote\..*\.url$`)) {
		if key, address, _ := strings.Cut(strings.TrimSpace(line), " "); origin == "" || key == "remote.origin.url" {
			origin = address
		}
	}
	if !paths.Exists(filepath.Join(gitDir, "shallow")) {
		c.Root = ask("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
	}
	// A folder on this machine says less than the first commit does.
	if remote, local := plainRemote(origin); !local || c.Root == "" {
		c.Remote = remote
	}
	return c
}

// plainRemote gives the https and the ssh address of a repository one spelling.
func plainRemote(address string) (remote string, local bool) {
	host, place, scp := strings.Cut(address, ":")
	switch parsed, err := url.Parse(address); {
	case strings.Contains(address, "://") && err != nil:
		return "", true // it may hold a password
	case strings.Contains(address, "://"):
		if host, place = parsed.Hostname(), parsed.Path; parsed.Scheme == "file" {
			return filepath.Clean(place), true
		}
	case filepath.IsAbs(address):
		return filepath.Clean(address), true
	case !scp || strings.ContainsAny(host, `/\`):
		return "", true
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	return strings.ToLower(host + "/" + strings.TrimSuffix(strings.Trim(place, "/"), ".git")), false
}
