package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// CreateConsoleLink returns a link that signs one browser in. It needs the control socket.
func (c *Client) CreateConsoleLink(ctx context.Context, request api.CreateConsoleLink) (api.ConsoleLink, error) {
	return post[api.ConsoleLink](ctx, c, route("console", "links"), request)
}
