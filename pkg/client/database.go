package client

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// CheckDatabase has the service read its whole database, and report any damage.
func (c *Client) CheckDatabase(ctx context.Context) (api.DatabaseReport, error) {
	return get[api.DatabaseReport](ctx, c, route("database"), nil)
}
