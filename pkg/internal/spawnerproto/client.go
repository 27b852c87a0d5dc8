package spawnerproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Client uses one machine's spawner on behalf of one controller. It is safe for
// concurrent use.
type Client struct {
	rpc        *transport.Client
	controller string
}

// NewClient returns a client that connects on first use.
func NewClient(dial transport.Dialer, controller string) *Client {
	return &Client{rpc: transport.NewClient(transport.Spawner, dial), controller: controller}
}

// NewRemoteClient is [NewClient] for another machine, which its refusals name.
func NewRemoteClient(node string, dial transport.Dialer, controller string) *Client {
	return &Client{rpc: transport.NewRemoteClient(node, transport.Spawner, dial), controller: controller}
}

// Status describes the spawner.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return StatusMethod.Call(ctx, c.rpc, transport.None{})
}

// CheckPulse fails if the spawner is stuck.
func (c *Client) CheckPulse(ctx context.Context) error { return c.rpc.CheckPulse(ctx) }

// Close drops idle connections. It ends no worker.
func (c *Client) Close() { c.rpc.CloseIdleConnections() }

func (c *Client) key(id string) Key { return Key{Controller: c.controller, ID: id} }
