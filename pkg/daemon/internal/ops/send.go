package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// longestStop bounds the wait for a job that is being canceled.
const longestStop = time.Minute

type sendMessageInput struct {
	Ref
	Keyed
	Body api.SendJobMessage
}

func (o *Ops) sendMessage(ctx context.Context, in sendMessageInput) (api.Job, error) {
	if err := checkPrompt(in.Body.Prompt); err != nil {
		return api.Job{}, err
	}
	id, err := o.awaitCancel(ctx, in.ID)
	if err != nil {
		return api.Job{}, err
	}
	send, request := o.deps.Queue.Send, []string{id, in.Body.Prompt}
	if in.Body.Now {
		send, request = o.deps.Queue.Steer, append(request, "now")
	}
	if in.Body.Profile != "" {
		request = append(request, "profile", in.Body.Profile)
	}
	key, err := in.key(ctx, "job_send", request)
	if err := cmp.Or(err, o.takeTurn(ctx)); err != nil {
		return api.Job{}, err
	}
	return o.controlJob(func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
		_, err := key.Once(ctx, tx, func() (_ string, err error) {
			if job, err = o.handOver(ctx, tx, job, in.Body.Profile); err == nil {
				job, err = send(ctx, tx, job, actor, in.Body.Prompt)
			}
			return job.ID, err
		})
		return job, err
	}, mayRun)(ctx, Ref{ID: id})
}

// awaitCancel returns a job's ID once any cancel has taken effect, which would drop a follow-up.
func (o *Ops) awaitCancel(ctx context.Context, ref string) (string, error) {
	caller := auth.Caller(ctx)
	job, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return findJob(ctx, tx, caller, ref, mayRun)
	})
	if err != nil || job.State != api.JobCancelRequested {
		return job.ID, err
	}
	job, err = o.awaitJob(ctx, job.ID, longestStop, func(job jobs.Job) bool { return job.State != api.JobCancelRequested })
	return job.ID, err
}
