package client

import (
	"context"
	"iter"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// CreateToken makes a token. Its Secret is not shown again.
func (c *Client) CreateToken(ctx context.Context, token api.CreateToken, options ...Option) (api.Token, error) {
	return post[api.Token](ctx, c, route("tokens"), token, options...)
}

// DefaultToken returns the one reused inference token, with its Secret, making it if need be.
func (c *Client) DefaultToken(ctx context.Context) (api.Token, error) {
	return post[api.Token](ctx, c, route("tokens", "default"), nil)
}

// Tokens yields every token, without its secret.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[api.Token, error] {
	return all[api.Token](ctx, c, route("tokens"), nil)
}

// RotateToken replaces a token's secret at once. The principal keeps its jobs.
func (c *Client) RotateToken(ctx context.Context, id string) (api.Token, error) {
	return post[api.Token](ctx, c, route("tokens", id, "rotate"), nil)
}

// RevokeToken ends a token's authority at once, and for good. The answer names the agents whose grants outlast it.
func (c *Client) RevokeToken(ctx context.Context, id string) (api.Token, error) {
	return post[api.Token](ctx, c, route("tokens", id, "revoke"), nil)
}
