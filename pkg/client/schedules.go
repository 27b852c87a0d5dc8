package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// CreateSchedule has a job or a run started later, once or again and again. It replaces the caller's schedule of the same name.
func (c *Client) CreateSchedule(ctx context.Context, create api.CreateSchedule, options ...Option) (api.Schedule, error) {
	return post[api.Schedule](ctx, c, route("schedules"), create, options...)
}

// Schedule returns a schedule, with its next times and its latest starts.
func (c *Client) Schedule(ctx context.Context, id string) (api.Schedule, error) {
	return get[api.Schedule](ctx, c, route("schedules", id), nil)
}

// Schedules yields the schedules, newest first.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[api.Schedule, error] {
	return all[api.Schedule](ctx, c, route("schedules"), nil)
}

// PauseSchedule keeps a schedule from starting work. What it has started goes on.
func (c *Client) PauseSchedule(ctx context.Context, id string) (api.Schedule, error) {
	return post[api.Schedule](ctx, c, route("schedules", id, "pause"), nil)
}

// ResumeSchedule lets a schedule start work again, from its next time on.
func (c *Client) ResumeSchedule(ctx context.Context, id string) (api.Schedule, error) {
	return post[api.Schedule](ctx, c, route("schedules", id, "resume"), nil)
}

// RunSchedule starts a schedule's work now, and leaves its times as they are.
func (c *Client) RunSchedule(ctx context.Context, id string) (api.ScheduleStart, error) {
	return post[api.ScheduleStart](ctx, c, route("schedules", id, "run"), nil)
}

// RemoveSchedule deletes a schedule, and returns what it was. What it has started goes on.
func (c *Client) RemoveSchedule(ctx context.Context, id string) (api.Schedule, error) {
	return call[api.Schedule](ctx, c, request{method: http.MethodDelete, path: route("schedules", id)})
}
