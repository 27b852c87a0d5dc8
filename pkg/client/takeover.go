package client

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// TakeOverJob holds a job, and opens its session in the CLI's own interface, in a terminal for
// [Client.AttachTerminal]. The job is the queue's again once that CLI exits. Repeating it gives the same terminal.
func (c *Client) TakeOverJob(ctx context.Context, id string) (api.TakeOver, error) {
	return post[api.TakeOver](ctx, c, route("jobs", id, "take-over"), nil)
}

// HandBackJob ends the CLI of a take-over, if there is one.
func (c *Client) HandBackJob(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: route("jobs", id, "take-over")})
	return err
}
