package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// JobApproval returns the request that a job's agent waits on.
func (c *Client) JobApproval(ctx context.Context, id string) (api.Approval, error) {
	return get[api.Approval](ctx, c, route("jobs", id, "approval"), nil)
}

// ApproveJob lets a job's agent do what it has asked.
func (c *Client) ApproveJob(ctx context.Context, id string, decision api.ApproveRequest) (api.Approval, error) {
	return post[api.Approval](ctx, c, route("jobs", id, "approve"), decision)
}

// DenyJob refuses what a job's agent has asked. The agent goes on without it.
func (c *Client) DenyJob(ctx context.Context, id string, decision api.DenyRequest) (api.Approval, error) {
	return post[api.Approval](ctx, c, route("jobs", id, "deny"), decision)
}
