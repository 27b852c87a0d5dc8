//go:build system

package faults

import (
	"context"
	"encoding/json"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

const (
	// patience bounds how long any one piece of work may be held up.
	patience   = 4 * time.Minute
	retryPause = 200 * time.Millisecond
)

// insist repeats a call for as long as the service says that it is unavailable, as a careful client would.
func insist[T any](w *world, what string, call func(context.Context) (T, error)) T {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		answer, err := call(ctx)
		if err == nil {
			return answer
		}
		if !api.HasCode(err, api.CodeUnavailable) || ctx.Err() != nil {
			w.t.Errorf("%s: %v (%s)", what, err, api.AsError(err).Code)
			return answer
		}
		time.Sleep(retryPause)
	}
}

// submit returns a job with no ID if the test has failed to submit it.
func (w *world) submit(request api.SubmitJob) api.Job {
	return insist(w, "submit "+request.Name, func(ctx context.Context) (api.Job, error) {
		return w.Client.SubmitJob(ctx, request, client.IdempotencyKey(request.Name))
	})
}

// follow submits a job, and shows it to done again and again. It reports whether done returned true in time.
func (w *world) follow(request api.SubmitJob, done func(api.Job) bool) (api.Job, bool) {
	job := w.submit(request)
	for job.ID != "" && !done(job) {
		if time.Since(job.CreatedAt) > patience {
			w.t.Errorf("%s is still %s: %s", job.Name, job.State, asJSON(job))
			return job, false
		}
		time.Sleep(retryPause)
		job = insist(w, "show "+job.Name, func(ctx context.Context) (api.Job, error) { return w.Client.Job(ctx, job.ID) })
	}
	return job, job.ID != ""
}

// control makes a call that the job's state may refuse: the job has moved on, or an earlier try worked and its answer was lost.
// It reports whether the call was acknowledged.
func control[T any](w *world, what string, call func(context.Context) (T, error)) bool {
	return insist(w, what, func(ctx context.Context) (bool, error) {
		_, err := call(ctx)
		if api.HasCode(err, api.CodeInvalidState) {
			return false, nil
		}
		return err == nil, err
	})
}

func (w *world) settle(id string) api.Job {
	return insist(w, "wait for "+id, func(ctx context.Context) (api.Job, error) { return w.Client.WaitJob(ctx, id) })
}

func (w *world) jobs() []api.Job {
	return insist(w, "list the jobs", func(ctx context.Context) ([]api.Job, error) {
		return client.Collect(w.Client.Jobs(ctx, api.JobFilter{All: true}))
	})
}

func (w *world) attempts(id string) []api.Attempt {
	return insist(w, "list the attempts of "+id, func(ctx context.Context) ([]api.Attempt, error) {
		return client.Collect(w.Client.JobAttempts(ctx, id))
	})
}

// audited counts a job's audit entries by their kind.
func (w *world) audited(id string) map[string]int {
	kinds := map[string]int{}
	for _, entry := range insist(w, "read the audit of "+id, func(ctx context.Context) ([]api.AuditEntry, error) {
		return client.Collect(w.Client.JobAudit(ctx, id))
	}) {
		kinds[entry.Kind]++
	}
	return kinds
}

// asJSON shows what a record's pointers point to.
func asJSON(record any) string {
	text, _ := json.Marshal(record) // it came as JSON
	return string(text)
}
