package client

import (
	"context"
	"iter"
	"net/url"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// LandJob queues a job's worktree to be checked on its branch's tip, and to land if it passes.
// It returns at once, and [Client.WaitJob] waits for the outcome, which is in the job's Landing.
func (c *Client) LandJob(ctx context.Context, id string, options api.LandOptions) (api.Landing, error) {
	return post[api.Landing](ctx, c, route("jobs", id, "land"), options)
}

// LandWorkflow is [Client.LandJob] for a run.
func (c *Client) LandWorkflow(ctx context.Context, id string, options api.LandOptions) (api.Landing, error) {
	return post[api.Landing](ctx, c, route("workflows", id, "land"), options)
}

// LandAgent is [Client.LandJob] for an agent that has ended. Follow it through [api.EventLandingState].
func (c *Client) LandAgent(ctx context.Context, id string, options api.LandOptions) (api.Landing, error) {
	return post[api.Landing](ctx, c, route("agents", id, "land"), options)
}

// Landings yields the work in every branch's queue, oldest first.
func (c *Client) Landings(ctx context.Context) iter.Seq2[api.QueuedWork, error] {
	return all[api.QueuedWork](ctx, c, route("landings"), nil)
}

// OpenPullRequest pushes a job's branch, and opens a pull request through the owner's gh.
func (c *Client) OpenPullRequest(ctx context.Context, id string) (api.PullRequest, error) {
	return post[api.PullRequest](ctx, c, route("jobs", id, "pull-request"), nil)
}

// Project returns a checkout's own settings, and whether they are trusted.
func (c *Client) Project(ctx context.Context, ref api.ProjectRef) (api.Project, error) {
	return get[api.Project](ctx, c, route("project"), url.Values{"workspace": {ref.Workspace}, "node": {ref.Node}})
}

// TrustProject lets a checkout's own settings run their commands. It works only over the control socket.
func (c *Client) TrustProject(ctx context.Context, request api.TrustProject) (api.Project, error) {
	return post[api.Project](ctx, c, route("project", "trust"), request)
}
