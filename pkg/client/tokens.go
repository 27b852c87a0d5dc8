package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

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

// UpdateToken changes a token's budget or rate at once.
func (c *Client) UpdateToken(ctx context.Context, id string, limits api.TokenLimits) (api.Token, error) {
	return call[api.Token](ctx, c, request{method: http.MethodPatch, path: route("tokens", id), body: limits})
}

// Usage reports what has been spent. A token gets only its own.
func (c *Client) Usage(ctx context.Context, filter api.UsageFilter) (api.UsageReport, error) {
	query := url.Values{}
	if !filter.Since.IsZero() {
		query.Set("since", filter.Since.Format(time.RFC3339))
	}
	if filter.By != "" {
		query.Set("by", string(filter.By))
	}
	return get[api.UsageReport](ctx, c, route("usage"), query)
}
