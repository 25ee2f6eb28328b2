package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

const token = "the-token"

func open(t *testing.T, kind string, handler http.HandlerFunc) Repository {
	t.Helper()
	standIn := httptest.NewServer(handler)
	t.Cleanup(standIn.Close)
	project := map[string]string{"github": "acme/shop", "gitlab": "acme/web/shop"}[kind]
	site := Site{Host: "forge.test", Kind: kind, API: standIn.URL, TokenEnv: "TOKEN"}
	if err := site.Check(); err != nil {
		t.Fatal(err)
	}
	repository, err := new(Client).Open("git@forge.test:"+project+".git", []Site{site}, paths.Env{Vars: []string{"TOKEN=" + token}})
	if err != nil {
		t.Fatal(err)
	}
	return repository
}

// routes answers by path and query. In a reply, [a|b|c] is a list that is sent
// two items to a page, with a Link header as both forges write it.
func routes(replies map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		page, _ := strconv.Atoi(query.Get("page"))
		size, err := strconv.Atoi(query.Get("per_page"))
		if page = max(page, 1); err != nil || size > 2 {
			size = 2
		}
		query.Del("page")
		query.Del("per_page")
		reply, found := replies[strings.TrimSuffix(r.URL.EscapedPath()+"?"+query.Encode(), "?")]
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token || !strings.HasPrefix(r.UserAgent(), "pantheon/"):
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
		case !found:
			http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
		case strings.Contains(reply, "|"):
			start, end := strings.Index(reply, "[")+1, strings.LastIndex(reply, "]")
			pages := slices.Collect(slices.Chunk(strings.Split(reply[start:end], "|"), size))
			link := func(page int, rel string) string {
				return fmt.Sprintf(`<http://%s%s?%s&page=%d&per_page=%d>; rel="%s"`, r.Host, r.URL.EscapedPath(), query.Encode(), page, size, rel)
			}
			links := []string{link(1, "first"), link(len(pages), "last")}
			if page < len(pages) {
				links = slices.Insert(links, 1, link(page+1, "next"))
			}
			w.Header().Set("Link", strings.Join(links, ", "))
			fmt.Fprint(w, reply[:start], strings.Join(pages[page-1], ","), reply[end:])
		default:
			fmt.Fprint(w, reply)
		}
	}
}

// expect compares a call's results, as JSON, with want.
func expect(t *testing.T, want string) func(...any) {
	return func(results ...any) {
		t.Helper()
		if err := results[len(results)-1]; err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(results[:len(results)-1]); string(got) != "["+strings.Join(strings.Fields(want), "")+"]" {
			t.Errorf("got %s", got)
		}
	}
}

func summary(requests []PullRequest, more bool, err error) (states []string, _ bool, _ error) {
	for _, r := range requests {
		states = append(states, fmt.Sprint(r.Number, r.State))
	}
	return states, more, err
}

func TestGitHubIsReadAcrossPages(t *testing.T) {
	const repo = "/repos/acme/shop"
	g, ctx := open(t, "github", routes(map[string]string{
		repo + "/pulls?direction=desc&sort=updated&state=all": `[{"number":9,"state":"open","merged_at":null}|{"number":8,"state":"closed","merged_at":"2026-01-02T00:00:00Z"}|{"number":7,"state":"closed"}|{"number":6,"state":"open"}]`,
		repo + "/pulls/9": `{"number":9,"title":"Retry","state":"open","draft":true,"user":{"login":"a"},"head":{"ref":"fix/x","sha":"c0ffee"},"base":{"ref":"main"},
			"updated_at":"2026-01-03T00:00:00Z","html_url":"u","mergeable_state":"blocked"}`,
		repo + "/pulls/9/reviews": `[{"user":{"login":"b"},"state":"CHANGES_REQUESTED"}|{"user":{"login":"c"},"state":"DISMISSED"}|{"user":{"login":"b"},"state":"APPROVED"}|{"user":{"login":"b"},"state":"COMMENTED"}]`,
		repo + "/commits/c0ffee/check-runs": `{"total_count":3,"check_runs":[{"name":"lint","status":"completed","conclusion":"success"}|{"name":"test","status":"in_progress","conclusion":null}|
			{"name":"e2e","head_sha":"c0ffee","status":"completed","conclusion":"timed_out","html_url":"e"}]}`,
		repo + "/commits/c0ffee/status":         `{"state":"success","statuses":[{"context":"ci/old","state":"success","target_url":"o"}]}`,
		repo + "/commits/fix%2Fx/check-runs":    `{"total_count":0,"check_runs":[]}`,
		repo + "/commits/fix%2Fx/status":        `{"state":"pending","statuses":[]}`,
		repo + "/deployments?environment=a%26b": `[{"id":5,"environment":"a&b"}|{"id":4,"environment":"a&b","ref":"v1","sha":"c0","creator":{"login":"a"},"created_at":"t"}|{"id":3}]`,
		repo + "/deployments/5/statuses":        `[]`,
		repo + "/deployments/4/statuses":        `[{"state":"success","environment_url":"live"}|{"state":"in_progress"}]`,
	})), t.Context()
	expect(t, `["9open","8merged","7closed"],true`)(summary(g.PullRequests(ctx, "all", 3)))
	expect(t, `["9open","8merged","7closed","6open"],false`)(summary(g.PullRequests(ctx, "all", 4)))
	expect(t, `{"number":9,"title":"Retry","state":"open","draft":true,"author":"a","source_branch":"fix/x","target_branch":"main","commit":"c0ffee",
		"updated_at":"2026-01-03T00:00:00Z","url":"u","merge_state":"blocked","reviews":[{"author":"b","state":"approved"}],
		"checks":{"state":"failure","commit":"c0ffee","checks":[{"name":"lint","state":"success","detail":"success","url":""},
		{"name":"test","state":"pending","detail":"in_progress","url":""},{"name":"e2e","state":"failure","detail":"timed_out","url":"e"},
		{"name":"ci/old","state":"success","detail":"success","url":"o"}]}}`)(g.PullRequest(ctx, 9))
	expect(t, `{"state":"none","checks":[]}`)(g.Checks(ctx, "fix/x"))
	expect(t, `[{"id":5,"environment":"a\u0026b","state":"pending","ref":"","commit":"","author":"","created_at":""},
		{"id":4,"environment":"a\u0026b","state":"success","ref":"v1","commit":"c0","author":"a","created_at":"t","url":"live"}],true`)(g.Deployments(ctx, "a&b", 2))
	if _, err := g.Checks(ctx, "../x"); err == nil || !strings.Contains(err.Error(), "not a branch") {
		t.Errorf("a ref that is a path gave %v", err)
	}
}

func TestGitLabIsReadAcrossPages(t *testing.T) {
	const project = "/projects/acme%2Fweb%2Fshop"
	const requests = project + "/merge_requests?order_by=updated_at&sort=desc&state="
	g, ctx := open(t, "gitlab", routes(map[string]string{
		requests + "opened": `[{"id":900,"iid":9,"state":"opened"}|{"iid":8,"state":"opened"}|{"iid":7,"state":"opened"}]`,
		requests + "closed": `[{"iid":3,"state":"closed","updated_at":"2026-01-03"}|{"iid":1,"state":"closed","updated_at":"2026-01-01"}]`,
		requests + "merged": `[{"iid":2,"state":"merged","updated_at":"2026-01-02"}]`,
		project + "/merge_requests/9": `{"iid":9,"title":"Retry","state":"opened","draft":false,"author":{"username":"a"},"source_branch":"x","target_branch":"main","sha":"c0",
			"updated_at":"t","web_url":"u","detailed_merge_status":"ci_must_pass","head_pipeline":{"id":31,"project_id":77,"sha":"c0","status":"running"}}`,
		project + "/merge_requests/9/approvals":        `{"approved_by":[{"user":{"username":"b"}}]}`,
		"/projects/77/pipelines/31/jobs":               `[{"name":"a","status":"success","web_url":"j"}|{"name":"b","status":"failed"}|{"name":"c","status":"manual"}]`,
		project + "/repository/commits/main":           `{"id":"d1","last_pipeline":{"id":32,"sha":"d1","status":"success"}}`,
		project + "/pipelines/32/jobs":                 `[]`,
		project + "/pipelines/32/bridges":              `[]`,
		"/projects/77/pipelines/31/bridges":            `[{"name":"child","status":"failed"}|{"name":"optional","status":"manual","allow_failure":true}|{"name":"flaky","status":"failed","allow_failure":true}]`,
		project + "/repository/commits/fix%2Fx":        `{"id":"d2","last_pipeline":null}`,
		project + "/deployments?order_by=id&sort=desc": `[{"id":42,"status":"running","ref":"main","sha":"d1","user":{"username":"a"},"created_at":"t","environment":{"name":"production","external_url":"live"}}|{"id":41}]`,
	})), t.Context()
	expect(t, `["9open","8open","7open"],false`)(summary(g.PullRequests(ctx, "open", 20)))
	expect(t, `["3closed","2merged"],true`)(summary(g.PullRequests(ctx, "closed", 2)))
	expect(t, `{"number":9,"title":"Retry","state":"open","draft":false,"author":"a","source_branch":"x","target_branch":"main","commit":"c0","updated_at":"t","url":"u",
		"merge_state":"ci_must_pass","reviews":[{"author":"b","state":"approved"}],"checks":{"state":"pending","commit":"c0","checks":[
		{"name":"a","state":"success","detail":"success","url":"j"},{"name":"b","state":"failure","detail":"failed","url":""},
		{"name":"c","state":"pending","detail":"manual","url":""},{"name":"child","state":"failure","detail":"failed","url":""},
		{"name":"optional","state":"skipped","detail":"manual","url":""},{"name":"flaky","state":"skipped","detail":"failed","url":""}]}}`)(g.PullRequest(ctx, 9))
	expect(t, `{"state":"success","commit":"d1","checks":[]}`)(g.Checks(ctx, "main"))
	expect(t, `{"state":"none","checks":[]}`)(g.Checks(ctx, "fix/x"))
	expect(t, `[{"id":42,"environment":"production","state":"running","ref":"main","commit":"d1","author":"a","created_at":"t","url":"live"}],true`)(g.Deployments(ctx, "", 1))
}

func TestARefusalSaysWhatToDo(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC()
	reset, lifts := strconv.FormatInt(inAnHour.Unix(), 10), "try again after "+inAnHour.Format(time.RFC3339)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token left its forge") }))
	defer elsewhere.Close()
	for _, c := range []struct {
		kind     string
		status   int
		header   http.Header
		body     string
		want     string
		requests int32 // for two calls
	}{
		{"github", 401, nil, `{"message":"Bad credentials ` + token + `"}`, "(Bad credentials [redacted]): the token in TOKEN is wrong", 2},
		{"github", 403, http.Header{"X-Ratelimit-Remaining": {"12"}}, `{"message":"Resource not accessible"}`, "needs permission", 2},
		{"github", 403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}}, `{}`, lifts, 1},
		{"github", 403, nil, `{"message":"You have exceeded a secondary rate limit."}`, "try again after", 1},
		{"github", 429, http.Header{"Retry-After": {"0"}}, `{}`, "try again after", 4},
		{"github", 301, http.Header{"Location": {elsewhere.URL}}, ``, "not given the token", 2},
		{"github", 200, http.Header{"Link": {"<" + elsewhere.URL + `>; rel="next"`}}, `[]`, "not given the token", 2},
		{"gitlab", 429, http.Header{"Ratelimit-Remaining": {"0"}, "Ratelimit-Reset": {reset}}, `Retry later`, lifts, 1},
		{"gitlab", 403, nil, `{"error":"insufficient_scope"}`, "(insufficient_scope)", 2},
		{"gitlab", 404, nil, `{"message":"404 Project Not Found"}`, "hidden from the token in TOKEN", 2},
		{"gitlab", 502, nil, `<html>`, "(Bad Gateway): try again later", 2},
		{"gitlab", 200, nil, `<html>`, "did not answer with JSON", 2},
		{"gitlab", 200, nil, `{}`, "other than a list", 2},
	} {
		var requests atomic.Int32
		g := open(t, c.kind, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			for name, values := range c.header {
				w.Header()[name] = values
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		for range 2 {
			if _, _, err := g.PullRequests(t.Context(), "open", 5); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
		if requests.Load() != c.requests {
			t.Errorf("%+v: %d requests", c, requests.Load())
		}
	}
}

func TestAShortRateLimitAndARenamedProjectAreGotPast(t *testing.T) {
	var limited atomic.Bool
	g := open(t, "github", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !limited.Swap(true):
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case strings.HasPrefix(r.URL.Path, "/repos/"):
			http.Redirect(w, r, "/repositories/1/pulls", http.StatusMovedPermanently)
		default:
			routes(map[string]string{"/repositories/1/pulls": `[{"number":1,"state":"open"}]`})(w, r)
		}
	})
	expect(t, `["1open"],false`)(summary(g.PullRequests(t.Context(), "open", 5)))
}

func TestARemoteLeadsOnlyToAKnownForge(t *testing.T) {
	env := paths.Env{Vars: []string{"GITHUB_TOKEN=x", "OWN=y"}}
	for remote, want := range map[string]string{
		"git@github.com:acme/shop.git":               "https://api.github.com/repos/acme/shop",
		"https://user:pass@GitHub.com/acme/shop/":    "https://api.github.com/repos/acme/shop",
		"ssh://git@ssh.github.com:443/acme/shop.git": "https://api.github.com/repos/acme/shop",
		"ssh://git@git.test:2222/a/b/c.git":          "https://git.test/api/v4/projects/a%2Fb%2Fc",
		"https://gitlab.com/acme/shop":               "set GITLAB_TOKEN",
		"https://github.com.test/acme/shop":          "not a known forge",
		"https://github.com/../shop":                 "not the address",
		"/srv/git/shop.git":                          "not the address",
		"../acme/shop":                               "not the address",
	} {
		repository, err := new(Client).Open(remote, []Site{{Host: "git.test", Kind: "gitlab", TokenEnv: "OWN"}}, env)
		if got := fmt.Sprint(repository, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", remote, got)
		}
	}
	if (Site{Host: "git.test", Kind: "gitlab", TokenEnv: "OWN", API: "http://git.test"}).Check() == nil {
		t.Error("a token may be sent in the clear")
	}
}

func TestATokenThatMayNotReadCheckRunsStillGetsThePullRequest(t *testing.T) {
	g := open(t, "github", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/check-runs") {
			http.Error(w, `{"message":"Resource not accessible by personal access token"}`, http.StatusForbidden)
			return
		}
		routes(map[string]string{
			"/repos/acme/shop/pulls/9": `{"number":9,"head":{"sha":"c0"}}`, "/repos/acme/shop/pulls/9/reviews": `[]`,
			"/repos/acme/shop/commits/c0/status": `{"statuses":[{"context":"old","state":"success"}]}`,
		})(w, r)
	})
	got, err := g.PullRequest(t.Context(), 9)
	if err != nil || got.Number != 9 || got.Checks.State != "unknown" || len(got.Checks.Checks) != 1 || !strings.HasPrefix(strings.Join(got.Checks.Unread, ""), "check_runs: ") {
		t.Errorf("got %+v, %v", got.Checks, err)
	}
}

func TestAGitLabBelowAPathIsNotPartOfTheProjectsName(t *testing.T) {
	site := Site{Host: "git.test", Kind: "gitlab", TokenEnv: "OWN", API: "https://git.test/gitlab/api/v4/"}
	for remote, want := range map[string]string{
		"https://git.test/gitlab/g/p.git": "g%2Fp", "git@git.test:g/p.git": "g%2Fp", "git@git.test:gitlab/p.git": "gitlab%2Fp",
	} {
		repository, err := new(Client).Open(remote, []Site{site}, paths.Env{Vars: []string{"OWN=y"}})
		if err != nil || repository.(gitLab).base != "https://git.test/gitlab/api/v4/projects/"+want {
			t.Errorf("%s: got %v, %v", remote, repository, err)
		}
	}
}

func FuzzParseRemote(f *testing.F) {
	f.Add("git@github.com:acme/shop.git")
	f.Fuzz(func(t *testing.T, remote string) {
		nextPage(http.Header{"Link": {remote}})
		if host, project, ok := parseRemote(remote); ok && (host == "" || strings.Contains("/"+project+"/", "/../")) {
			t.Errorf("got %q, %q", host, project)
		}
	})
}
