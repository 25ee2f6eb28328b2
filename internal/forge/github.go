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

type gitHub struct{ api }

func (g gitHub) PullRequests(ctx context.Context, state string, limit int) ([]PullRequest, bool, error) {
	items, more, err := g.list(ctx, "/pulls", url.Values{"state": {state}, "sort": {"updated"}, "direction": {"desc"}}, "", limit)
	return each(items, g.pullRequest), more, err
}

func (gitHub) pullRequest(item gjson.Result) PullRequest {
	request := PullRequest{
		Number: item.Get("number").Int(), Title: item.Get("title").Str, State: item.Get("state").Str, Draft: item.Get("draft").Bool(),
		Author: item.Get("user.login").Str, Source: item.Get("head.ref").Str, Target: item.Get("base.ref").Str,
		Commit: item.Get("head.sha").Str, Updated: item.Get("updated_at").Str, URL: item.Get("html_url").Str,
		MergeState: item.Get("mergeable_state").Str,
	}
	if item.Get("merged_at").Str != "" {
		request.State = "merged"
	}
	return request
}

func (g gitHub) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	path := fmt.Sprintf("/pulls/%d", number)
	item, err := g.get(ctx, path)
	if err != nil {
		return PullRequest{}, err
	}
	request := g.pullRequest(item)
	reviews, _, err := g.list(ctx, path+"/reviews", url.Values{}, "", maxChecks)
	if err != nil {
		return PullRequest{}, err
	}
	// Oldest first. A later verdict replaces a person's earlier one; a comment does not.
	for _, item := range reviews {
		review := Review{item.Get("user.login").Str, strings.ToLower(item.Get("state").Str)}
		if review.State == "commented" || review.State == "pending" {
			continue
		}
		request.Reviews = slices.DeleteFunc(request.Reviews, func(r Review) bool { return r.Author == review.Author })
		if review.State != "dismissed" {
			request.Reviews = append(request.Reviews, review)
		}
	}
	checks, err := g.Checks(ctx, request.Commit)
	request.Checks = &checks
	return request, err
}

// Checks joins check runs, which Actions and apps report, with the older commit statuses.
func (g gitHub) Checks(ctx context.Context, ref string) (Checks, error) {
	escaped, err := escapeRef(ref)
	if err != nil {
		return Checks{}, err
	}
	checks := Checks{State: stateNone, Checks: []Check{}}
	// A fine-grained token may read statuses, but never check runs.
	read := func(path, field string) ([]gjson.Result, error) {
		items, more, err := g.list(ctx, "/commits/"+escaped+"/"+path, url.Values{}, field, maxChecks)
		if checks.Truncated = checks.Truncated || more; isForbidden(err) {
			checks.Unread = append(checks.Unread, field+": "+err.Error())
			return nil, nil
		}
		return items, err
	}
	runs, err := read("check-runs", "check_runs")
	if err != nil {
		return Checks{}, err
	}
	statuses, err := read("status", "statuses")
	for _, run := range runs {
		detail := cmp.Or(run.Get("conclusion").Str, run.Get("status").Str)
		checks.Commit = run.Get("head_sha").Str
		checks.Checks = append(checks.Checks, Check{run.Get("name").Str, g.state(detail), detail, run.Get("html_url").Str})
	}
	for _, status := range statuses {
		detail := status.Get("state").Str
		checks.Checks = append(checks.Checks, Check{status.Get("context").Str, g.state(detail), detail, status.Get("target_url").Str})
	}
	for _, state := range []string{stateSkipped, stateSuccess, statePending, stateFailure} {
		if slices.ContainsFunc(checks.Checks, func(c Check) bool { return c.State == state }) {
			checks.State = state
		}
	}
	if (checks.Truncated || len(checks.Unread) > 0) && checks.State != stateFailure {
		checks.State = stateUnknown
	}
	return checks, err
}

func (gitHub) state(detail string) string {
	switch detail {
	case "success":
		return stateSuccess
	case "neutral", "skipped":
		return stateSkipped
	case "queued", "in_progress", "waiting", "requested", "pending":
		return statePending
	}
	return stateFailure
}

func (g gitHub) Deployments(ctx context.Context, environment string, limit int) ([]Deployment, bool, error) {
	query := url.Values{}
	if environment != "" {
		query.Set("environment", environment)
	}
	items, more, err := g.list(ctx, "/deployments", query, "", limit)
	if err != nil {
		return nil, false, err
	}
	deployments := make([]Deployment, len(items))
	for i, item := range items {
		// One after another, as GitHub asks of clients.
		latest, err := g.get(ctx, fmt.Sprintf("/deployments/%d/statuses?per_page=1", item.Get("id").Int()))
		if err != nil {
			return nil, false, err
		}
		deployments[i] = Deployment{
			ID: item.Get("id").Int(), Environment: item.Get("environment").Str, State: cmp.Or(latest.Get("0.state").Str, statePending),
			Ref: item.Get("ref").Str, Commit: item.Get("sha").Str, Author: item.Get("creator.login").Str,
			Created: item.Get("created_at").Str, URL: latest.Get("0.environment_url").Str,
		}
	}
	return deployments, more, nil
}
