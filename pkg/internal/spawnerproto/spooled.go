package spawnerproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Spawn starts a spooled worker. If the ID has been spawned and not released, it
// starts nothing and describes that worker, living or not.
//
// Like every call about spooled workers, it waits out a restart of the spawner,
// for as long as ctx allows. The others fail with not_found for an ID that never started.
func (c *Client) Spawn(ctx context.Context, id string, spec Spec) (Worker, error) {
	return persist(ctx, c, SpawnMethod, StartRequest{Key: c.key(id), Spec: spec})
}

// Send queues input for the worker. Input for one that has ended is dropped:
// [Client.Read] is what reports the end.
func (c *Client) Send(ctx context.Context, id string, input Input) error {
	_, err := persist(ctx, c, SendMethod, SendRequest{Key: c.key(id), Input: input})
	return err
}

// Read returns output from the offset on, waiting until there is some or the worker has ended.
func (c *Client) Read(ctx context.Context, id string, offset int64) (Chunk, error) {
	return persist(ctx, c, ReadMethod, ReadRequest{Key: c.key(id), Offset: offset})
}

// Stop ends the worker if it lives, and returns how it ended. Its output stays readable.
func (c *Client) Stop(ctx context.Context, id string) (Exit, error) {
	return persist(ctx, c, StopMethod, c.key(id))
}

// List describes the controller's spooled workers that have not been released.
func (c *Client) List(ctx context.Context) ([]Worker, error) {
	return persist(ctx, c, ListMethod, ListRequest{Controller: c.controller})
}

// Release ends the worker if it lives, and deletes its spool. An unknown ID is no error.
func (c *Client) Release(ctx context.Context, id string) error {
	_, err := persist(ctx, c, ReleaseMethod, c.key(id))
	return err
}

func persist[In, Out any](ctx context.Context, c *Client, method transport.Method[In, Out], in In) (Out, error) {
	return retry.ThroughOutage(ctx, func() (Out, error) { return method.Call(ctx, c.rpc, in) })
}
