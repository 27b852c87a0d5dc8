package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Attention yields what waits for a person, newest first.
func (c *Client) Attention(ctx context.Context) iter.Seq2[api.AttentionItem, error] {
	return all[api.AttentionItem](ctx, c, route("attention"), nil)
}

// DismissAttention takes an item off the list, and leaves its work as it is. A name will do for the ID.
func (c *Client) DismissAttention(ctx context.Context, id string) (api.AttentionItem, error) {
	return call[api.AttentionItem](ctx, c, request{method: http.MethodDelete, path: route("attention", id)})
}

// TestReceivers sends a test notification to each receiver in the config. One that fails is no error: check each result.
func (c *Client) TestReceivers(ctx context.Context) ([]api.ReceiverTest, error) {
	list, err := post[api.List[api.ReceiverTest]](ctx, c, route("notify", "test"), nil)
	return list.Data, err
}
