package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Status returns the state of the service as a whole.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return get[api.Status](ctx, c, route("status"), nil)
}

// Reload reads the config file and finds the CLIs again. If the file is bad, the service keeps the old one.
func (c *Client) Reload(ctx context.Context) (api.Status, error) {
	return post[api.Status](ctx, c, route("reload"), nil)
}

// Scheduler reports whether queued work is being started.
func (c *Client) Scheduler(ctx context.Context) (api.Scheduler, error) {
	return get[api.Scheduler](ctx, c, route("scheduler"), nil)
}

// PauseScheduler keeps queued work from starting. Running work goes on.
func (c *Client) PauseScheduler(ctx context.Context) (api.Scheduler, error) {
	return post[api.Scheduler](ctx, c, route("scheduler", "pause"), nil)
}

// ResumeScheduler lets queued work start again.
func (c *Client) ResumeScheduler(ctx context.Context) (api.Scheduler, error) {
	return post[api.Scheduler](ctx, c, route("scheduler", "resume"), nil)
}
