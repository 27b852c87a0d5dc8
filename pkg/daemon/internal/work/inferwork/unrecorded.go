package inferwork

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// unrecorded is the content of a job whose profile records only metadata. It
// exists in the job's feed alone, and so only while a caller waits.
type unrecorded struct {
	request inference.Request
	answer  *inference.Result
}

// Carry gives the feed the request of a job that is about to be admitted without it.
func (f *Feed) Carry(request inference.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unrecorded = &unrecorded{request: request}
}

// Answer returns the answer that the feed carries, if it does.
func (f *Feed) Answer() (inference.Result, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unrecorded == nil || f.unrecorded.answer == nil {
		return inference.Result{}, false
	}
	return *f.unrecorded.answer, true
}

func (f *Feed) carried() *unrecorded {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unrecorded
}

// withhold keeps an unrecorded answer for the job's waiters, and returns what may be stored of it.
func (f *Feed) withhold(answer inference.Result) inference.Result {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unrecorded == nil {
		return answer
	}
	f.unrecorded.answer = &answer
	return inference.Result{Finish: answer.Finish, Usage: answer.Usage}
}

// request returns what the job asks, from its feed or from the store.
func (e *Executor) request(ctx context.Context, job jobs.Job, feed *Feed) (inference.Request, error) {
	if content := feed.carried(); content != nil {
		return content.request, nil
	}
	if job.Omitted == api.OmittedUnrecorded {
		return inference.Request{}, job.CheckContent()
	}
	return store.Get(ctx, e.Store, func(ctx context.Context, tx *store.Tx) (inference.Request, error) {
		return jobs.LoadRequest(ctx, tx, job)
	})
}
