package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// CheckDatabase has the service read its whole database, and report any damage.
func (c *Client) CheckDatabase(ctx context.Context) (api.DatabaseReport, error) {
	return post[api.DatabaseReport](ctx, c, route("database", "check"), nil)
}

// Prune deletes the prompts, answers and tool output of the work that ended before options.Before.
func (c *Client) Prune(ctx context.Context, options api.PruneOptions) (api.PruneReport, error) {
	return post[api.PruneReport](ctx, c, route("database", "prune"), options)
}
