package compat_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/chat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/messages"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/responses"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// answer is what the fake service does with its next job.
type answer struct {
	// Seconds pass before the first delta.
	Seconds  int
	Fallback string
	Deltas   []inference.Delta
	Result   inference.Result
	Error    *api.Error
}

// service stands in for the operations, so that only translation is tested.
type service struct {
	limits config.Limits
	next   answer
	jobs   []*job
}

type job struct {
	record  api.Job
	request compat.CompletionRequest
	answer  answer
	waiters int
}

func newGateway() (http.Handler, *service) {
	fake := &service{limits: config.Default().Limits, next: answer{Result: inference.Result{Text: "ok", Finish: inference.FinishEnd}}}
	gateway := compat.New(fake, slog.New(slog.DiscardHandler))
	chat.Register(gateway)
	responses.Register(gateway)
	messages.Register(gateway)
	return gateway, fake
}

func post(gateway http.Handler, path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	gateway.ServeHTTP(reply, httptest.NewRequestWithContext(context.Background(), http.MethodPost, path, strings.NewReader(body)))
	return reply
}

func (s *service) Limits() config.Limits { return s.limits }

func (s *service) Models(context.Context) ([]compat.Model, error) {
	return []compat.Model{{ID: "bridge/claude"}, {ID: "bridge/codex"}}, nil
}

func (s *service) Model(_ context.Context, name string) (compat.Model, error) {
	if !strings.HasPrefix(name, "bridge/") {
		return compat.Model{}, api.Errorf(api.CodeModelNotFound, "no such model").WithParam("model")
	}
	return compat.Model{ID: name}, nil
}

func (s *service) Embed(context.Context, []byte) (*http.Response, error) {
	return nil, api.Errorf(api.CodeUnsupportedEndpoint, "no server")
}

func (s *service) StartCompletion(ctx context.Context, request compat.CompletionRequest) (compat.Waiter, error) {
	if _, err := s.Model(ctx, request.Model); err != nil {
		return nil, err
	}
	admitted := &job{request: request, answer: s.next, waiters: 1, record: api.Job{
		ID: fmt.Sprintf("job_k%d", len(s.jobs)+1), State: api.JobQueued, CreatedAt: time.Now().UTC(),
		Execution: cmp.Or(request.Bridge.Execution, api.ExecutionInference),
	}}
	s.jobs = append(s.jobs, admitted)
	return admitted, nil
}

func (s *service) retained(id string) (*job, error) {
	for _, j := range s.jobs {
		if j.record.ID == id && j.request.Retain {
			return j, nil
		}
	}
	return nil, api.Errorf(api.CodeNotFound, "no such job")
}

func (s *service) FollowCompletion(_ context.Context, id string) (compat.Waiter, error) {
	j, err := s.retained(id)
	if err != nil {
		return nil, err
	}
	j.waiters++
	return j, nil
}

func (s *service) StoredCompletion(_ context.Context, id string) (compat.StoredCompletion, error) {
	j, err := s.retained(id)
	if err != nil {
		return compat.StoredCompletion{}, err
	}
	stored := compat.StoredCompletion{Job: j.record, Model: j.Model(), Echo: j.request.Echo}
	if j.record.State == api.JobSucceeded {
		stored.Result = &j.answer.Result
	}
	return stored, nil
}

func (s *service) StoredRequest(_ context.Context, id string) (inference.Request, error) {
	j, err := s.retained(id)
	if err != nil {
		return inference.Request{}, err
	}
	return j.request.Request, nil
}

func (s *service) CancelCompletion(_ context.Context, id string) error {
	j, err := s.retained(id)
	if err != nil {
		return err
	}
	if j.record.State.Ended() {
		return api.Errorf(api.CodeInvalidState, "the job has ended")
	}
	j.record.State = api.JobCanceled
	return nil
}

func (s *service) ForgetCompletion(_ context.Context, id string) error {
	j, err := s.retained(id)
	if err == nil {
		j.request.Retain = false
	}
	return err
}

func (j *job) Job() api.Job       { return j.record }
func (j *job) Profile() string    { return strings.TrimPrefix(j.Model(), "bridge/") }
func (j *job) LimitsLength() bool { return false }
func (j *job) Close()             { j.waiters-- }

func (j *job) Model() string {
	if j.record.State == api.JobQueued {
		return j.request.Model
	}
	return cmp.Or(j.answer.Fallback, j.request.Model)
}

func (j *job) Wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error) {
	select {
	case <-time.After(time.Duration(j.answer.Seconds) * time.Second):
	case <-ctx.Done():
		return inference.Result{}, ctx.Err()
	}
	j.record.State = api.JobRunning
	for _, delta := range j.answer.Deltas {
		if emit != nil {
			emit(delta)
		}
	}
	j.record.State, j.record.EndedAt = api.JobSucceeded, time.Now()
	if failure := j.answer.Error; failure != nil {
		failure.Type = failure.Code.Type()
		j.record.State, j.record.Error = api.JobFailed, failure
		return inference.Result{}, failure
	}
	return j.answer.Result, nil
}
