package client

import (
	"context"
	"iter"
	"net/url"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// SubmitJob queues a job, which outlives the caller, and returns once it is on disk.
func (c *Client) SubmitJob(ctx context.Context, job api.SubmitJob, options ...Option) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs"), job, options...)
}

// Job returns a job as it stands.
func (c *Client) Job(ctx context.Context, id string) (api.Job, error) {
	return get[api.Job](ctx, c, route("jobs", id), nil)
}

// Jobs yields the jobs that match, newest first. The filter's Limit is the size of each page fetched.
func (c *Client) Jobs(ctx context.Context, filter api.JobFilter) iter.Seq2[api.Job, error] {
	return all[api.Job](ctx, c, route("jobs"), jobQuery(filter))
}

// ListJobs returns one page of [Client.Jobs], with the cursor from which [Client.Events] misses no later change.
func (c *Client) ListJobs(ctx context.Context, filter api.JobFilter) (api.List[api.Job], error) {
	return get[api.List[api.Job]](ctx, c, route("jobs"), jobQuery(filter))
}

func jobQuery(filter api.JobFilter) url.Values {
	query := pageQuery(filter.Page)
	if filter.State != "" {
		query.Set("state", string(filter.State))
	}
	if filter.Node != "" {
		query.Set("node", filter.Node)
	}
	if !filter.Since.IsZero() {
		query.Set("since", filter.Since.UTC().Format(time.RFC3339Nano))
	}
	if filter.Search != "" {
		query.Set("search", filter.Search)
	}
	if filter.Text != "" {
		query.Set("text", filter.Text)
	}
	if filter.Group != "" {
		query.Set("group", filter.Group)
	}
	if filter.All {
		query.Set("all", "true")
	}
	return query
}

// WaitJob returns the job once it has ended and is not landing, or is paused until someone resumes
// it. It waits through a restart of the service. A job that failed is no error:
// check its State. When ctx ends, the job goes on. Give the ID if a newer job may take the name meanwhile.
func (c *Client) WaitJob(ctx context.Context, id string) (api.Job, error) {
	return await(ctx, c, route("jobs", id, "wait"), api.Job.Settled)
}

// JobAttempts yields a job's attempts, oldest first.
func (c *Client) JobAttempts(ctx context.Context, id string) iter.Seq2[api.Attempt, error] {
	return all[api.Attempt](ctx, c, route("jobs", id, "attempts"), nil)
}

// JobTools yields a job's tool calls with their outcomes, oldest first.
func (c *Client) JobTools(ctx context.Context, id string) iter.Seq2[api.ToolCall, error] {
	return all[api.ToolCall](ctx, c, route("jobs", id, "tools"), nil)
}

// JobLog yields a job's transcript, oldest first, up to where it stood when the iteration began.
func (c *Client) JobLog(ctx context.Context, id string) iter.Seq2[api.LogEntry, error] {
	return all[api.LogEntry](ctx, c, route("jobs", id, "log"), pageQuery(api.Page{Limit: 500}))
}

// SendJobMessage continues a job's session with a follow-up. While the job runs, follow-ups wait in order.
func (c *Client) SendJobMessage(ctx context.Context, id string, message api.SendJobMessage, options ...Option) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "messages"), message, options...)
}

// PauseJob holds a job, stopping its worker if it has one. The session is kept.
func (c *Client) PauseJob(ctx context.Context, id string) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "pause"), nil)
}

// ResumeJob continues a paused, failed, timed-out or interrupted job in its saved session.
func (c *Client) ResumeJob(ctx context.Context, id string) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "resume"), nil)
}

// CancelJob ends a job. What it has already done stays done.
func (c *Client) CancelJob(ctx context.Context, id string) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "cancel"), nil)
}

// ResumeJobWith is [Client.ResumeJob] with a new budget.
func (c *Client) ResumeJobWith(ctx context.Context, id string, resume api.ResumeJob) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "resume"), resume)
}

// RetryJobWith is [Client.RetryJob] for a job that is to move.
func (c *Client) RetryJobWith(ctx context.Context, id string, retry api.RetryJob) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "retry"), retry)
}

// RetryJob runs a job again in a new session, keeping its history and workspace.
func (c *Client) RetryJob(ctx context.Context, id string) (api.Job, error) {
	return post[api.Job](ctx, c, route("jobs", id, "retry"), nil)
}
