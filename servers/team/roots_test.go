package team

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

func TestWhatATokenDidIsNotTheNextOnesOfThatName(t *testing.T) {
	s := withoutHost(t, "")
	bearer := s.token("ci", tool.Operator, "", "shop")
	grant, _ := must(s.state.Access())(t).Token(bearer)
	request := Request{Client: "ci", Root: s.env.Dir, Question: "work", token: grant.ID}
	asked := s.seed(request, "done")
	first := s.serve().connect(bearer)
	first.ok("pantheon_memory_query", args{"query": "PRIVATE"})
	first.read("pantheon://health")
	s.audited("pantheon://health", "")
	expect(t, first.ok("pantheon_history", nil), `audit.#(target=="pantheon_memory_query").input.@fromstr.query`, `"PRIVATE"`)
	s.edit(func(access *servicestate.Access) error { return access.RevokeToken("ci") })

	next, admin := s.connect(s.token("ci", tool.Operator, "", "shop")), s.connect(s.token("boss", tool.Admin, ""))
	for c, listed := range map[*client]bool{next: false, admin: true} {
		got := c.ok("pantheon_history", args{"limit": 100}).Raw
		if strings.Contains(got, "PRIVATE") || strings.Contains(got, "pantheon://health") || strings.Contains(got, "pantheon_memory_query") != listed {
			t.Errorf("got %s", got)
		}
	}
	if got := s.connect(must(s.state.Secret())(t)).ok("pantheon_history", args{"limit": 100}).Raw; !strings.Contains(got, "PRIVATE") {
		t.Errorf("the owner got %s", got)
	}
	next.fails("pantheon_ask", args{"question": "more", "conversation_id": asked.ID}, "you have no conversation")

	store, settings := must(OpenStore(t.Context(), s.state))(t), must(s.state.Settings())(t).Team
	defer store.Close()
	task := must(request.Task(settings))(t)
	if err := store.Enqueue(t.Context(), task, settings); err != nil {
		t.Fatal(err)
	}
	expect(t, next.await(task.ID, Failed), "error", `"the token of ci has been revoked"`)
}

func TestARepositoryOutsideTheRootsIsNotReached(t *testing.T) {
	t.Parallel()
	s := newSite(t, hosttest.Scratch(t), "role: swe").serve()
	other := &site{TB: t, env: s.env}
	other.env.Dir = filepath.ToSlash(must(filepath.EvalSymlinks(t.TempDir()))(t))
	other.git("init", "-q")
	other.commit("part/a.txt", "a", "Elsewhere")
	c, theirs := s.connect(s.token("ci", tool.Read, "", "shop")), other.env.Dir+"/.git"

	s.write("file/.git", "gitdir: "+theirs+"\n")
	other.git("worktree", "add", "-q", s.env.Abs("worktree"))
	s.git("clone", "-q", "--shared", other.env.Dir, "alternates")
	s.write("commondir/.git/HEAD", "ref: refs/heads/main\n")
	s.write("commondir/.git/commondir", theirs+"\n")
	s.git("init", "-q", "files")
	s.git("-C", "files", "config", "core.worktree", other.env.Dir)
	ways := []string{"file", "worktree", "worktree/part", "alternates", "commondir", "files"}
	if s.write("link/a", ""); os.Symlink(theirs, s.env.Abs("link/.git")) == nil {
		ways = append(ways, "link")
	}
	for _, way := range ways {
		c.fails("pantheon_repo_info", args{"root": "shop:" + way}, "outside the approved roots")
	}

	for name, dir := range map[string]string{"main": other.env.Dir, "part": other.env.Dir + "/part"} {
		s.edit(func(access *servicestate.Access) error {
			return access.AddRoot(servicestate.Root{Name: name, Dir: filepath.FromSlash(dir)})
		})
	}
	both := s.connect(s.token("both", tool.Read, "", "shop", "main"))
	expect(t, both.ok("pantheon_repo_info", args{"root": "shop:worktree"}), "commits.0.subject", `"Elsewhere"`)
	expect(t, s.connect(s.token("part", tool.Read, "", "part")).ok("pantheon_repo_info", nil), "commits.0.subject", `"Elsewhere"`)
}
