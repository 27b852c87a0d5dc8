package client

import (
	"context"
	"iter"

	"github.com/firefly-bridge/firefly/pkg/api"
)

func busRoute(run string, rest ...string) string {
	return route(append([]string{"bus", "runs", run}, rest...)...)
}

// CreateBusRun opens a run, into which agents can then be launched.
func (c *Client) CreateBusRun(ctx context.Context, run api.CreateBusRun, options ...Option) (api.BusRun, error) {
	return post[api.BusRun](ctx, c, route("bus", "runs"), run, options...)
}

// BusRun returns a run with its members.
func (c *Client) BusRun(ctx context.Context, run string) (api.BusRun, error) {
	return get[api.BusRun](ctx, c, busRoute(run), nil)
}

// BusRuns yields the runs, newest first.
func (c *Client) BusRuns(ctx context.Context) iter.Seq2[api.BusRun, error] {
	return all[api.BusRun](ctx, c, route("bus", "runs"), nil)
}

// CloseBusRun ends a run's launches and sends for good. What was accepted is still delivered.
func (c *Client) CloseBusRun(ctx context.Context, run string) (api.BusRun, error) {
	return post[api.BusRun](ctx, c, busRoute(run, "close"), nil)
}

// ArchiveBusRun frees the capacity of a closed run whose agents have ended. If it fails part way, call it again.
func (c *Client) ArchiveBusRun(ctx context.Context, run string) (api.BusRun, error) {
	return post[api.BusRun](ctx, c, busRoute(run, "archive"), nil)
}

// ImportBusRun stores an exported run as an archived one, under a new ID.
func (c *Client) ImportBusRun(ctx context.Context, exported api.ImportBusRun, options ...Option) (api.BusRun, error) {
	return post[api.BusRun](ctx, c, route("bus", "imports"), exported, options...)
}

// SendBusMessage sends a message from the operator, and returns once it is on the controller's disk.
func (c *Client) SendBusMessage(ctx context.Context, run string, message api.SendBusMessage, options ...Option) (api.BusMessage, error) {
	return post[api.BusMessage](ctx, c, busRoute(run, "messages"), message, options...)
}

// BusMessages yields a run's messages, oldest first, each with the state of its deliveries.
func (c *Client) BusMessages(ctx context.Context, run string) iter.Seq2[api.BusMessage, error] {
	return all[api.BusMessage](ctx, c, busRoute(run, "messages"), pageQuery(api.Page{Limit: 1000}))
}

// MarkBusRead marks a run's messages to the operator as read.
func (c *Client) MarkBusRead(ctx context.Context, run string) (api.BusRun, error) {
	return post[api.BusRun](ctx, c, busRoute(run, "read"), nil)
}

// BusOutbox yields the messages that an agent wrote and that lie unpublished on its node.
func (c *Client) BusOutbox(ctx context.Context, run, agent string) iter.Seq2[api.OutboxMessage, error] {
	return all[api.OutboxMessage](ctx, c, busRoute(run, "outboxes", agent), pageQuery(api.Page{Limit: 1000}))
}
