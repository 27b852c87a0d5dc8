package client

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Prune deletes the prompts, answers and tool output of the work that ended before the given time.
func (c *Client) Prune(ctx context.Context, before time.Time) (api.PruneReport, error) {
	return post[api.PruneReport](ctx, c, route("database", "prune"), api.Prune{Before: before})
}
