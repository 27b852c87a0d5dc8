package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Nodes yields the machines that work can run on, the local one first.
func (c *Client) Nodes(ctx context.Context) iter.Seq2[api.Node, error] {
	return all[api.Node](ctx, c, route("nodes"), nil)
}

// NodeWork lists what would be out of reach if a node were forgotten.
func (c *Client) NodeWork(ctx context.Context, name string) iter.Seq2[api.NodeWork, error] {
	return all[api.NodeWork](ctx, c, route("nodes", name, "work"), nil)
}

// AddNode enrolls a machine. Like every change to a node, it needs the control socket.
func (c *Client) AddNode(ctx context.Context, node api.AddNode, options ...Option) (api.Node, error) {
	return post[api.Node](ctx, c, route("nodes"), node, options...)
}

// ReconnectNode connects a node anew, at once.
func (c *Client) ReconnectNode(ctx context.Context, name string, how api.ReconnectNode) (api.Node, error) {
	return post[api.Node](ctx, c, route("nodes", name, "reconnect"), how)
}

// UpgradeNode has an idle node run the service's version of the helper and the spawner.
func (c *Client) UpgradeNode(ctx context.Context, name string, how api.UpgradeNode) (api.Node, error) {
	return post[api.Node](ctx, c, route("nodes", name, "upgrade"), how)
}

// ForgetNode removes an idle node from the fleet, and nothing from the machine.
func (c *Client) ForgetNode(ctx context.Context, name string, how api.ForgetNode) (api.Node, error) {
	r := request{method: http.MethodDelete, path: route("nodes", name)}
	if how.Force {
		r.query = url.Values{"force": {"true"}}
	}
	return call[api.Node](ctx, c, r)
}
