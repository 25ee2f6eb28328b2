// Package forge reads pull requests, checks and deployments from GitHub's and
// GitLab's REST APIs. A token goes only to the API that was configured for the
// remote's host, never to an address that a repository or a reply names.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Site is a forge that remotes may be on.
type Site struct {
	Host     string `yaml:"host" json:"host"`                     // as remotes name it, without a port
	Kind     string `yaml:"kind" json:"kind"`                     // github or gitlab
	API      string `yaml:"api_url" json:"api_url,omitempty"`     // by default where that kind keeps it
	TokenEnv string `yaml:"token_env" json:"token_env,omitempty"` // the variable that holds the token
}

// Check reports what is wrong with a configured site.
func (s Site) Check() error {
	if s.Host == "" || s.TokenEnv == "" || s.Kind != "github" && s.Kind != "gitlab" {
		return fmt.Errorf("the forge %q needs a host, a token_env, and a kind of github or gitlab", s.Host)
	}
	api, err := url.Parse(s.apiURL())
	if err != nil || api.User != nil || api.Scheme != "https" && (api.Scheme != "http" || !isLoopback(api.Hostname())) {
		return fmt.Errorf("the api_url of the forge %q must start with https:// (http:// only on loopback) and hold no credential", s.Host)
	}
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (s Site) apiURL() string {
	switch {
	case s.API != "":
		return strings.TrimSuffix(s.API, "/")
	case s.Kind == "gitlab":
		return "https://" + s.Host + "/api/v4"
	case s.Host == "github.com":
		return "https://api.github.com"
	}
	return "https://" + s.Host + "/api/v3"
}

// subpath is the "gitlab/" of a GitLab that is served below a path, or "".
func (s Site) subpath() string {
	api, err := url.Parse(s.apiURL())
	if err != nil || !strings.HasSuffix(api.Path, "/api/v4") {
		return ""
	}
	return strings.TrimPrefix(strings.TrimSuffix(api.Path, "api/v4"), "/")
}

// Repository is one project on a forge. A list comes newest first, with whether there is more.
type Repository interface {
	// PullRequests lists those in a state: open, closed (merged or not) or all.
	PullRequests(ctx context.Context, state string, limit int) ([]PullRequest, bool, error)
	// PullRequest gives one, with its reviews and checks.
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// Checks gives the latest CI results of a branch, tag or commit.
	Checks(ctx context.Context, ref string) (Checks, error)
	// Deployments lists those to one environment, or with "" to all.
	Deployments(ctx context.Context, environment string, limit int) ([]Deployment, bool, error)
}

// PullRequest is also GitLab's merge request.
type PullRequest struct {
	Number     int64    `json:"number"`
	Title      string   `json:"title"`
	State      string   `json:"state"` // open, closed or merged
	Draft      bool     `json:"draft"`
	Author     string   `json:"author"`
	Source     string   `json:"source_branch"`
	Target     string   `json:"target_branch"`
	Commit     string   `json:"commit"`
	Updated    string   `json:"updated_at"`
	URL        string   `json:"url"`
	MergeState string   `json:"merge_state,omitempty"` // in the forge's words
	Reviews    []Review `json:"reviews,omitempty"`
	Checks     *Checks  `json:"checks,omitempty"`
}

// Review is one person's standing verdict.
type Review struct {
	Author string `json:"author"`
	State  string `json:"state"` // approved or changes_requested
}

// The states of checks, the same on both forges.
const (
	stateNone    = "none"
	stateFailure = "failure"
	statePending = "pending"
	stateSuccess = "success"
	stateSkipped = "skipped"
	stateUnknown = "unknown"
)

// Checks is the CI of one commit.
type Checks struct {
	State     string  `json:"state"`
	Commit    string  `json:"commit,omitempty"`
	Checks    []Check `json:"checks"`
	Truncated bool    `json:"truncated,omitempty"`
	// Unread says which checks the token may not see.
	Unread []string `json:"unread,omitempty"`
}

// Check is one job or status.
type Check struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Detail string `json:"detail"` // the state in the forge's words
	URL    string `json:"url"`
}

// maxChecks bounds the jobs and reviews that are read for one commit or request.
const maxChecks = 500

// Deployment is one release to an environment.
type Deployment struct {
	ID          int64  `json:"id"`
	Environment string `json:"environment"`
	State       string `json:"state"` // in the forge's words
	Ref         string `json:"ref"`
	Commit      string `json:"commit"`
	Author      string `json:"author"`
	Created     string `json:"created_at"`
	URL         string `json:"url,omitempty"`
}

// Open returns the project at a remote's address. sites add to, or replace, github.com and gitlab.com.
func (c *Client) Open(remote string, sites []Site, env paths.Env) (Repository, error) {
	host, project, ok := parseRemote(remote)
	if !ok {
		return nil, errors.New("the remote is not the address of a project on a forge")
	}
	gitHubToken := "GITHUB_TOKEN"
	if env.Get("GH_TOKEN") != "" { // as for gh
		gitHubToken = "GH_TOKEN"
	}
	sites = append(slices.Clip(sites), Site{Host: "github.com", Kind: "github", TokenEnv: gitHubToken}, Site{Host: "gitlab.com", Kind: "gitlab", TokenEnv: "GITLAB_TOKEN"})
	at := slices.IndexFunc(sites, func(s Site) bool { return strings.EqualFold(s.Host, host) })
	if at < 0 {
		return nil, fmt.Errorf("the remote is on %s, which is not a known forge; list it under team.forges in service.yaml", host)
	}
	site := sites[at]
	link := api{client: c, site: site, token: strings.TrimSpace(env.Get(site.TokenEnv))}
	if link.token == "" {
		return nil, fmt.Errorf("there is no token for %s; set %s where the service is started, and restart it", site.Host, site.TokenEnv)
	}
	if site.Kind == "gitlab" {
		if strings.HasPrefix(strings.ToLower(remote), "http") { // over SSH a path starts at the group
			project = strings.TrimPrefix(project, site.subpath())
		}
		link.base = site.apiURL() + "/projects/" + url.PathEscape(project)
		return gitLab{link}, nil
	}
	owner, name, _ := strings.Cut(project, "/")
	link.base = site.apiURL() + "/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name)
	return gitHub{link}, nil
}

// parseRemote reads a URL, or git's short form user@host:path.
func parseRemote(remote string) (host, project string, ok bool) {
	if !strings.Contains(remote, "://") {
		remote = "ssh://" + strings.Replace(remote, ":", "/", 1)
	}
	address, err := url.Parse(remote)
	if err != nil {
		return "", "", false
	}
	project = strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git")
	parts := strings.Split(project, "/")
	host = cmp.Or(map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}[address.Hostname()], address.Hostname())
	return host, project, !isDots(host) && len(parts) >= 2 && !slices.ContainsFunc(parts, isDots)
}

// isDots reports a path segment that is empty or would climb, which escaping does not prevent.
func isDots(segment string) bool { return strings.Trim(segment, ".") == "" }

func escapeRef(ref string) (string, error) {
	if slices.ContainsFunc(strings.Split(ref, "/"), isDots) {
		return "", fmt.Errorf("%.80q is not a branch, tag or commit", ref)
	}
	return url.PathEscape(ref), nil
}
