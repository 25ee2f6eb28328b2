package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

type gitLab struct{ api }

func (g gitLab) PullRequests(ctx context.Context, state string, limit int) ([]PullRequest, bool, error) {
	requests, more := []PullRequest{}, false
	// To GitLab, a merged request is not a closed one.
	for _, state := range map[string][]string{"open": {"opened"}, "closed": {"closed", "merged"}, "all": {"all"}}[state] {
		items, rest, err := g.list(ctx, "/merge_requests", url.Values{"state": {state}, "order_by": {"updated_at"}, "sort": {"desc"}}, "", limit)
		if err != nil {
			return nil, false, err
		}
		requests, more = append(requests, each(items, g.pullRequest)...), more || rest
	}
	slices.SortStableFunc(requests, func(a, b PullRequest) int { return strings.Compare(b.Updated, a.Updated) })
	return requests[:min(len(requests), limit)], more || len(requests) > limit, nil
}

func (gitLab) pullRequest(item gjson.Result) PullRequest {
	state := item.Get("state").Str
	if state == "opened" || state == "locked" { // locked while it is being merged
		state = "open"
	}
	return PullRequest{
		Number: item.Get("iid").Int(), Title: item.Get("title").Str, State: state, Draft: item.Get("draft").Bool(),
		Author: item.Get("author.username").Str, Source: item.Get("source_branch").Str, Target: item.Get("target_branch").Str,
		Commit: item.Get("sha").Str, Updated: item.Get("updated_at").Str, URL: item.Get("web_url").Str,
		MergeState: cmp.Or(item.Get("detailed_merge_status").Str, item.Get("merge_status").Str),
	}
}

func (g gitLab) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	path := fmt.Sprintf("/merge_requests/%d", number)
	item, err := g.get(ctx, path)
	if err != nil {
		return PullRequest{}, err
	}
	approvals, err := g.get(ctx, path+"/approvals")
	if err != nil {
		return PullRequest{}, err
	}
	request := g.pullRequest(item)
	request.Reviews = each(approvals.Get("approved_by").Array(), func(a gjson.Result) Review { return Review{a.Get("user.username").Str, "approved"} })
	checks, err := g.pipeline(ctx, item.Get("head_pipeline"))
	request.Checks = &checks
	return request, err
}

func (g gitLab) Checks(ctx context.Context, ref string) (Checks, error) {
	escaped, err := escapeRef(ref)
	if err != nil {
		return Checks{}, err
	}
	// By commit, since a merge request's pipelines are not filed under its branch.
	commit, err := g.get(ctx, "/repository/commits/"+escaped)
	if err != nil {
		return Checks{}, err
	}
	return g.pipeline(ctx, commit.Get("last_pipeline"))
}

func (g gitLab) pipeline(ctx context.Context, pipeline gjson.Result) (Checks, error) {
	if !pipeline.IsObject() {
		return Checks{State: stateNone, Checks: []Check{}}, nil
	}
	if project := pipeline.Get("project_id").Int(); project != 0 { // a fork's pipeline runs in the fork
		g.base = fmt.Sprintf("%s/projects/%d", g.site.apiURL(), project)
	}
	checks := Checks{State: g.state(pipeline.Get("status").Str), Commit: pipeline.Get("sha").Str, Checks: []Check{}}
	// A job that triggers another pipeline is a bridge.
	for _, kind := range []string{"jobs", "bridges"} {
		jobs, more, err := g.list(ctx, fmt.Sprintf("/pipelines/%d/%s", pipeline.Get("id").Int(), kind), url.Values{}, "", maxChecks)
		if err != nil {
			return Checks{}, err
		}
		checks.Checks, checks.Truncated = append(checks.Checks, each(jobs, g.check)...), checks.Truncated || more
	}
	return checks, nil
}

// check counts a job that the pipeline does not wait for, or may lose, as skipped.
func (g gitLab) check(job gjson.Result) Check {
	status := job.Get("status").Str
	check := Check{job.Get("name").Str, g.state(status), status, job.Get("web_url").Str}
	if job.Get("allow_failure").Bool() && (status == "manual" || check.State == stateFailure) {
		check.State = stateSkipped
	}
	return check
}

func (gitLab) state(detail string) string {
	switch detail {
	case "success":
		return stateSuccess
	case "skipped":
		return stateSkipped
	case "failed", "canceled", "canceling":
		return stateFailure
	}
	return statePending
}

func (g gitLab) Deployments(ctx context.Context, environment string, limit int) ([]Deployment, bool, error) {
	query := url.Values{"order_by": {"id"}, "sort": {"desc"}}
	if environment != "" {
		query.Set("environment", environment)
	}
	items, more, err := g.list(ctx, "/deployments", query, "", limit)
	return each(items, func(item gjson.Result) Deployment {
		return Deployment{
			ID: item.Get("id").Int(), Environment: item.Get("environment.name").Str, State: item.Get("status").Str,
			Ref: item.Get("ref").Str, Commit: item.Get("sha").Str, Author: item.Get("user.username").Str,
			Created: item.Get("created_at").Str, URL: item.Get("environment.external_url").Str,
		}
	}), more, err
}
