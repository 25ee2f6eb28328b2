package team

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func (s *site) git(words ...string) {
	s.Helper()
	must(git.Output(s.Context(), s.env, 1<<20, append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com"}, words...)...))(s)
}

func (s *site) commit(path, text, subject string) {
	s.write(path, text)
	s.git("add", "--", path)
	s.git("commit", "-qm", subject)
}

func TestARepositoryIsDescribedAndSearched(t *testing.T) {
	t.Parallel()
	s := newSite(t, hosttest.Scratch(t), "role: swe").serve()
	c := s.connect(s.token("ci", tool.Operator, "", "shop"))
	c.fails("pantheon_repo_info", nil, "git init")
	s.git("init", "-qb", "main")
	expect(t, c.ok("pantheon_repo_info", nil), "[branch,head,remotes,commits]", `["main","",[],[]]`)

	s.commit("billing/charge.go", "package billing\n\n// RetryCharge tries again.\nfunc RetryCharge() {}\n", "Retry charges")
	s.commit("notes.py", "x = 1\n", "Add notes")
	s.git("remote", "add", "origin", "https://ada:hunter2@forge.test/acme/shop.git")
	s.remember("RetryCharge must stay idempotent.")
	expect(t, c.ok("pantheon_repo_info", nil), "[root,remotes.0.url,files_by_language,commits.#.subject]",
		`["shop","https://forge.test/acme/shop.git",{"go":1,"python":1},["Add notes","Retry charges"]]`)
	expect(t, c.ok("pantheon_repo_info", args{"root": "shop:billing"}), "commits.#.subject", `["Retry charges"]`)
	expect(t, c.ok("pantheon_codebase_query", args{"query": "tries again"}), "[entities.0.file_path,memories.#.value]", `["billing/charge.go",["RetryCharge must stay idempotent."]]`)

	c.fails("pantheon_review_request", args{}, "either range or diff")
	for revisions, want := range map[string]string{"--output=x": "not a range", "HEAD:notes.py": "not a range", "nope..HEAD": "check the range", "HEAD": "nothing to review"} {
		c.fails("pantheon_review_request", args{"range": revisions}, want)
	}
	c.fails("pantheon_review_request", args{"range": "HEAD~1..HEAD", "root": "shop:billing"}, "nothing to review")
	if diff := must(checkout{paths.Env{Dir: s.env.Dir, Vars: s.env.Vars}}.diff(t.Context(), "HEAD~1...HEAD"))(t); !strings.Contains(diff, "+x = 1") {
		t.Error(diff)
	}
}

func TestARemoteIsShownWithoutCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"git@forge.test:a/b.git":                    "git@forge.test:a/b.git",
		"hunter2@forge.test:a/b.git":                "forge.test:a/b.git",
		"https://hunter2@forge.test/a/b":            "https://forge.test/a/b",
		"https://ada:hun/ter?2@x@forge.test/a/b":    "https://forge.test/a/b",
		"https://forge.test/a/b?token=hunter2":      "https://forge.test/a/b",
		"ssh://git:hunter2@forge.test:2222/a/b.git": "ssh://forge.test:2222/a/b.git",
		"../b": "../b",
	} {
		if got := withoutCredentials(address); got != want {
			t.Errorf("%s is shown as %s", address, got)
		}
	}
}

func FuzzNoPasswordIsShown(f *testing.F) {
	f.Add("p/a?s#s@")
	f.Fuzz(func(t *testing.T, password string) {
		if got := withoutCredentials("https://ada:" + password + "@forge.test/a/b"); got != "https://forge.test/a/b" {
			t.Errorf("%q leaves %s", password, got)
		}
	})
}

func TestTheForgeToolsReadTheRootsRemote(t *testing.T) {
	t.Parallel()
	const hub, lab = "/repos/acme/shop", "/projects/acme%2Fweb%2Fshop"
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := r.URL.Query().Get("page")
		reply, found := map[string]string{
			hub + "/pulls":                   `[{"number":9,"state":"open"}]`,
			hub + "/pulls2":                  `[{"number":8,"state":"open"}]`,
			hub + "/commits/main/check-runs": `{"check_runs":[{"name":"test","status":"completed","conclusion":"failure"}]}`,
			hub + "/commits/main/status":     `{"statuses":[]}`,
			hub + "/deployments":             `[]`,
			lab + "/merge_requests":          `[{"iid":4,"state":"opened"}]`,
			lab + "/merge_requests2":         `[{"iid":3,"state":"opened"}]`,
			lab + "/deployments":             `[{"id":1,"status":"success","environment":{"name":"production"}}]`,
		}[r.URL.EscapedPath()+page]
		if !found || r.Header.Get("Authorization") != "Bearer the-token" {
			http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
			return
		}
		if page == "" && (strings.HasSuffix(r.URL.Path, "/pulls") || strings.HasSuffix(r.URL.Path, "/merge_requests")) {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=2>; rel="next"`, r.Host, r.URL.EscapedPath()))
		}
		fmt.Fprint(w, reply)
	}))
	defer standIn.Close()
	s := newSite(t, hosttest.Scratch(t).With("FORGE_TOKEN=the-token"), fmt.Sprintf(`role: swe
team:
  forges:
    - {host: hub.test, kind: github, api_url: %[1]q, token_env: FORGE_TOKEN}
    - {host: lab.test, kind: gitlab, api_url: %[1]q, token_env: FORGE_TOKEN}
    - {host: locked.test, kind: github, api_url: %[1]q, token_env: UNSET_TOKEN}`, standIn.URL)).serve()
	c := s.connect(s.token("board", tool.Read, "", "shop"))
	s.git("init", "-qb", "main")
	c.fails("pantheon_pr_status", nil, "git remote add")
	for name, address := range map[string]string{"origin": "git@hub.test:acme/shop.git", "lab": "https://a:b@lab.test/acme/web/shop", "locked": "git@locked.test:a/b", "odd": "git@odd.test:a/b"} {
		s.git("remote", "add", name, address)
	}
	expect(t, c.ok("pantheon_pr_status", nil), "[pull_requests.#.number,more]", "[[9,8],false]")
	expect(t, c.ok("pantheon_pr_status", args{"remote": "lab", "limit": 1}), "[pull_requests.#.number,more]", "[[4],true]")
	expect(t, c.ok("pantheon_ci_status", nil), "[ref,state,checks.#.name]", `["main","failure",["test"]]`)
	expect(t, c.ok("pantheon_deploy_status", nil), "deployments", "[]")
	expect(t, c.ok("pantheon_deploy_status", args{"remote": "lab"}), "deployments.#.environment", `["production"]`)
	c.fails("pantheon_pr_status", args{"number": 404}, "404")
	c.fails("pantheon_ci_status", args{"remote": "locked"}, "set UNSET_TOKEN")
	c.fails("pantheon_ci_status", args{"remote": "odd"}, "team.forges")
	c.fails("pantheon_ci_status", args{"remote": "nope"}, "no remote \"nope\"")
	if config := c.ok("pantheon_config", nil); strings.Contains(config.Raw, "the-token") || config.Get("service.role").Str != "swe" {
		t.Error(config)
	}
}
