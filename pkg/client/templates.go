package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// SaveTemplate checks a workflow template and stores it, replacing one of the same name. Runs that have started do not change.
func (c *Client) SaveTemplate(ctx context.Context, template api.SaveTemplate, options ...Option) (api.Template, error) {
	return post[api.Template](ctx, c, route("templates"), template, options...)
}

// Template returns a template with its source.
func (c *Client) Template(ctx context.Context, name string) (api.Template, error) {
	return get[api.Template](ctx, c, route("templates", name), nil)
}

// Templates yields the saved and built-in templates, in order of name.
func (c *Client) Templates(ctx context.Context) iter.Seq2[api.Template, error] {
	return all[api.Template](ctx, c, route("templates"), nil)
}

// RemoveTemplate deletes a saved template, and returns what it was.
func (c *Client) RemoveTemplate(ctx context.Context, name string) (api.Template, error) {
	return call[api.Template](ctx, c, request{method: http.MethodDelete, path: route("templates", name)})
}
