package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// JobDiff returns what a job has changed in its workspace so far.
func (c *Client) JobDiff(ctx context.Context, id string) (api.Diff, error) {
	return get[api.Diff](ctx, c, route("jobs", id, "diff"), nil)
}

// MergeJob merges a job's worktree into the checkout it came from. A conflict is
// [api.CodeMergeConflict], and changes nothing.
func (c *Client) MergeJob(ctx context.Context, id string, options api.MergeOptions) (api.MergeReport, error) {
	return post[api.MergeReport](ctx, c, route("jobs", id, "merge"), options)
}

// CleanJob removes a job's worktree and branch, or its private folder. Unless
// forced, it refuses with [api.CodeUnmergedWork] rather than lose anything.
func (c *Client) CleanJob(ctx context.Context, id string, request api.CleanOptions) (api.CleanReport, error) {
	return post[api.CleanReport](ctx, c, route("jobs", id, "clean"), request)
}

// Orphans returns the worktrees and private folders that belong to no job, run or agent.
func (c *Client) Orphans(ctx context.Context) (api.Orphans, error) {
	return get[api.Orphans](ctx, c, route("orphans"), nil)
}

// OrphanDiff is [Client.JobDiff] for an orphan.
func (c *Client) OrphanDiff(ctx context.Context, id string) (api.Diff, error) {
	return get[api.Diff](ctx, c, route("orphans", id, "diff"), nil)
}

// MergeOrphan is [Client.MergeJob] for an orphan.
func (c *Client) MergeOrphan(ctx context.Context, id string, options api.MergeOptions) (api.MergeReport, error) {
	return post[api.MergeReport](ctx, c, route("orphans", id, "merge"), options)
}

// CleanOrphan is [Client.CleanJob] for an orphan.
func (c *Client) CleanOrphan(ctx context.Context, id string, options api.CleanOptions) (api.CleanReport, error) {
	return post[api.CleanReport](ctx, c, route("orphans", id, "clean"), options)
}
