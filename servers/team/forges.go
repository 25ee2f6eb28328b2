package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/forge"
	"github.com/pantheon/pantheon/internal/mcp/tool"
)

type onRemote struct {
	Remote string `json:"remote" desc:"The git remote. Default: origin, or the only one."`
	inRoot
}

type pullRequestArgs struct {
	Number int    `json:"number" min:"1" desc:"One pull or merge request, with its reviews and checks. Leave out to list them."`
	State  string `json:"state" default:"open" enum:"open,closed,all"`
	Limit  int    `json:"limit" default:"20" min:"1" max:"300"`
	onRemote
}

type checksArgs struct {
	Ref string `json:"ref" desc:"A branch, tag or commit. Default: the branch that is checked out."`
	onRemote
}

type deploymentArgs struct {
	Environment string `json:"environment" desc:"Only this one, such as production."`
	Limit       int    `json:"limit" default:"10" min:"1" max:"30"`
	onRemote
}

func (t *team) forgeTools() []tool.Tool {
	spec := func(name, description string) tool.Spec {
		return tool.Spec{Name: name, Description: description, Scope: tool.Read, Hints: tool.Hints{ReadOnly: true, Idempotent: true, OpenWorld: true}}
	}
	return []tool.Tool{
		declare(spec("pantheon_pr_status", "List the project's pull requests on GitHub or GitLab, or show one with its reviews and checks."), t.pullRequests),
		declare(spec("pantheon_ci_status", "Show the CI results of a branch, tag or commit on GitHub or GitLab."), t.checks),
		declare(spec("pantheon_deploy_status", "List the project's newest deployments on GitHub or GitLab."), t.deployments),
	}
}

func (t *team) openForge(ctx context.Context, call *tool.Call, on onRemote) (forge.Repository, checkout, error) {
	c, err := t.checkout(ctx, call, on.inRoot)
	if err != nil {
		return nil, c, err
	}
	remotes, err := c.remotes(ctx)
	if err != nil {
		return nil, c, err
	}
	if len(remotes) == 0 {
		return nil, c, errors.New("the repository has no remote; add one with `git remote add origin URL`")
	}
	name := cmp.Or(on.Remote, "origin")
	if on.Remote == "" && len(remotes) == 1 {
		name = remotes[0].Name
	}
	at := slices.IndexFunc(remotes, func(r remote) bool { return r.Name == name })
	if at < 0 {
		return nil, c, fmt.Errorf("the repository has no remote %.80q; pass one that pantheon_repo_info lists as remote", name)
	}
	repository, err := t.forges.Open(remotes[at].URL, t.settings.Forges, t.service.Env)
	return repository, c, err
}

func (t *team) pullRequests(ctx context.Context, call *tool.Call, args pullRequestArgs) (tool.Result, error) {
	repository, _, err := t.openForge(ctx, call, args.onRemote)
	if err != nil {
		return tool.Result{}, err
	}
	if args.Number != 0 {
		request, err := repository.PullRequest(ctx, args.Number)
		return tool.Object(request), err
	}
	requests, more, err := repository.PullRequests(ctx, args.State, args.Limit)
	return tool.Object(struct {
		Requests []forge.PullRequest `json:"pull_requests"`
		More     bool                `json:"more"`
	}{append([]forge.PullRequest{}, requests...), more}), err
}

func (t *team) checks(ctx context.Context, call *tool.Call, args checksArgs) (tool.Result, error) {
	repository, c, err := t.openForge(ctx, call, args.onRemote)
	if err != nil {
		return tool.Result{}, err
	}
	ref := cmp.Or(args.Ref, c.branch(ctx), c.head(ctx))
	checks, err := repository.Checks(ctx, ref)
	return tool.Object(struct {
		Ref string `json:"ref"`
		forge.Checks
	}{ref, checks}), err
}

func (t *team) deployments(ctx context.Context, call *tool.Call, args deploymentArgs) (tool.Result, error) {
	repository, _, err := t.openForge(ctx, call, args.onRemote)
	if err != nil {
		return tool.Result{}, err
	}
	deployments, more, err := repository.Deployments(ctx, args.Environment, args.Limit)
	return tool.Object(struct {
		Deployments []forge.Deployment `json:"deployments"`
		More        bool               `json:"more"`
	}{append([]forge.Deployment{}, deployments...), more}), err
}
