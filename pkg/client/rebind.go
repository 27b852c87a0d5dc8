package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// RebindAgent resumes an agent's direct delivery, into the session that its runtime now shows.
func (c *Client) RebindAgent(ctx context.Context, id, session string) (api.Agent, error) {
	return post[api.Agent](ctx, c, route("agents", id, "rebind"), api.RebindAgent{Session: session})
}
