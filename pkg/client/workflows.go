package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// StartWorkflow starts a run of a template, which outlives the caller, and returns once it is on disk.
func (c *Client) StartWorkflow(ctx context.Context, start api.StartWorkflow, options ...Option) (api.Workflow, error) {
	return post[api.Workflow](ctx, c, route("workflows"), start, options...)
}

// Workflow returns a run as it stands.
func (c *Client) Workflow(ctx context.Context, id string) (api.Workflow, error) {
	return get[api.Workflow](ctx, c, route("workflows", id), nil)
}

// Workflows yields the runs that match, newest first. The filter's Limit is the size of each page fetched.
func (c *Client) Workflows(ctx context.Context, filter api.WorkflowFilter) iter.Seq2[api.Workflow, error] {
	return all[api.Workflow](ctx, c, route("workflows"), workflowQuery(filter))
}

// ListWorkflows returns one page of [Client.Workflows], with the cursor from which [Client.Events] misses no later change.
func (c *Client) ListWorkflows(ctx context.Context, filter api.WorkflowFilter) (api.List[api.Workflow], error) {
	return get[api.List[api.Workflow]](ctx, c, route("workflows"), workflowQuery(filter))
}

func workflowQuery(filter api.WorkflowFilter) url.Values {
	query := pageQuery(filter.Page)
	if filter.State != "" {
		query.Set("state", string(filter.State))
	}
	return query
}

// WaitWorkflow returns the run once it has ended or waits for a person, also across
// a restart of the service. A run that failed is no error: check its State.
func (c *Client) WaitWorkflow(ctx context.Context, id string) (api.Workflow, error) {
	return await(ctx, c, route("workflows", id, "wait"), api.Workflow.Settled)
}

// PauseWorkflow keeps a run from starting another step. The current one goes on.
func (c *Client) PauseWorkflow(ctx context.Context, id string) (api.Workflow, error) {
	return post[api.Workflow](ctx, c, route("workflows", id, "pause"), nil)
}

// ResumeWorkflow lifts a run's pause, or approves the step that it waits at.
func (c *Client) ResumeWorkflow(ctx context.Context, id string) (api.Workflow, error) {
	return post[api.Workflow](ctx, c, route("workflows", id, "resume"), nil)
}

// ResumeWorkflowWith is [Client.ResumeWorkflow] with a new budget, or for one step only.
func (c *Client) ResumeWorkflowWith(ctx context.Context, id string, resume api.ResumeWorkflow) (api.Workflow, error) {
	return post[api.Workflow](ctx, c, route("workflows", id, "resume"), resume)
}

// CancelWorkflow ends a run and its current job. What it has already done stays done.
func (c *Client) CancelWorkflow(ctx context.Context, id string) (api.Workflow, error) {
	return post[api.Workflow](ctx, c, route("workflows", id, "cancel"), nil)
}

// ReviseWorkflowStep replaces a step's answer while its run is paused.
func (c *Client) ReviseWorkflowStep(ctx context.Context, id, step string, revision api.ReviseStep) (api.Workflow, error) {
	return call[api.Workflow](ctx, c, request{method: http.MethodPut, path: route("workflows", id, "steps", step, "result"), body: revision})
}

// RetryWorkflow runs a failed step again in a new session, and goes on from there.
func (c *Client) RetryWorkflow(ctx context.Context, id string) (api.Workflow, error) {
	return post[api.Workflow](ctx, c, route("workflows", id, "retry"), nil)
}

// WorkflowDiff returns what a run's steps have changed in their workspace.
func (c *Client) WorkflowDiff(ctx context.Context, id string) (api.Diff, error) {
	return get[api.Diff](ctx, c, route("workflows", id, "diff"), nil)
}

// MergeWorkflow merges a run's branch into the checkout that it came from. A conflict changes nothing.
func (c *Client) MergeWorkflow(ctx context.Context, id string, options api.MergeOptions) (api.MergeReport, error) {
	return post[api.MergeReport](ctx, c, route("workflows", id, "merge"), options)
}

// CleanWorkflow removes a run's worktree and branch, or its private folder.
func (c *Client) CleanWorkflow(ctx context.Context, id string, clean api.CleanOptions) (api.CleanReport, error) {
	return post[api.CleanReport](ctx, c, route("workflows", id, "clean"), clean)
}
