package hostwork

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// lightRunes bounds the text in an event or an error. The audit trail has all of it.
const lightRunes = 2000

// Progress records what the host says that it is doing, if anything, and tells it whether to stop.
func (h *HostQueue) Progress(ctx context.Context, receipt Receipt, text string) (api.HostStatus, error) {
	return h.act(ctx, receipt, func(ctx context.Context, tx *store.Tx, job jobs.Job) (jobs.Job, error) {
		if text == "" {
			return job, nil
		}
		if err := testify(ctx, tx, job, receipt, "host.progress", text); err != nil {
			return job, err
		}
		light := fmt.Sprintf("%.*s", lightRunes, text)
		return job, h.Events.Publish(ctx, tx, events.Event{
			Type: api.EventJobText, Subject: job.ID, Audience: job.Audience(), Data: api.JobText{Text: light, Truncated: light != text},
		})
	})
}

// Complete ends the attempt with the host's answer. An answer that breaks a
// completion's request is refused: the host may correct it once, as a model may.
func (h *HostQueue) Complete(ctx context.Context, receipt Receipt, text string) (api.HostStatus, error) {
	job, err := store.Get(ctx, h.Store, receipt.held)
	if err != nil {
		return api.HostStatus{}, err
	}
	answer, err := store.Get(ctx, h.Store, func(ctx context.Context, tx *store.Tx) (inference.Result, error) {
		return h.Queue.Accept(ctx, tx, job, inference.Result{Text: text, Finish: inference.FinishEnd})
	})
	if fault := scheduler.Refusal(err); fault != nil {
		return api.HostStatus{}, h.reject(ctx, receipt, text, fault)
	} else if err != nil {
		return api.HostStatus{}, err
	}
	return h.end(ctx, receipt, "host.complete", text, func(jobs.Job) (jobs.Outcome, error) { return jobs.Outcome{Result: answer}, nil })
}

func (h *HostQueue) reject(ctx context.Context, receipt Receipt, text string, fault *api.Error) error {
	after, err := h.act(ctx, receipt, func(ctx context.Context, tx *store.Tx, job jobs.Job) (jobs.Job, error) {
		if err := testify(ctx, tx, job, receipt, "host.reject", text); err != nil {
			return job, err
		}
		if rejected, err := db.New(tx).CountRejection(ctx, job.ID); err != nil || rejected == 1 {
			return job, err
		}
		return h.Queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: fault})
	})
	if err != nil {
		return err
	}
	advice := "correct it, and complete the job once more"
	if !after.State.Live() {
		advice = "this was the second try, so the job has failed"
	}
	return api.Errorf(api.CodeInvalidRequest, "%v; %s", fault, advice).WithParam("text")
}

// Fail ends the attempt with the host's reason for giving up.
func (h *HostQueue) Fail(ctx context.Context, receipt Receipt, reason string) (api.HostStatus, error) {
	return h.end(ctx, receipt, "host.fail", reason, func(jobs.Job) (jobs.Outcome, error) {
		return jobs.Outcome{Err: api.Errorf(api.CodeHostFailed, "the host could not do the job: %.*s", lightRunes, reason)}, nil
	})
}

// Acknowledge ends an attempt that was asked to stop, on the host's word that it has.
func (h *HostQueue) Acknowledge(ctx context.Context, receipt Receipt) (api.HostStatus, error) {
	return h.end(ctx, receipt, "host.acknowledge", "", func(job jobs.Job) (jobs.Outcome, error) {
		if cause := stopCause(job); cause != nil {
			return jobs.Outcome{Err: cause}, nil //nolint:nilerr // the cause is the outcome
		}
		return jobs.Outcome{}, api.Errorf(api.CodeInvalidState, "nobody has asked %s to stop; complete it, with an error if you cannot do it", job.ID)
	})
}

// end finishes the attempt with the outcome that decide gives for the job as it then is.
func (h *HostQueue) end(ctx context.Context, receipt Receipt, kind, text string, decide func(jobs.Job) (jobs.Outcome, error)) (api.HostStatus, error) {
	job, err := store.Get(ctx, h.Store, receipt.held)
	if err == nil {
		_, err = decide(job)
	}
	if err != nil {
		return api.HostStatus{}, err
	}
	recordCommit := func(context.Context, *store.Tx) error { return nil }
	if job.Place.Kind == nodeproto.Worktree {
		node, err := h.Fleet.Get(job.Node)
		if err != nil {
			return api.HostStatus{}, err
		}
		recordCommit, _ = jobs.CommitWorkspace(ctx, node.Helper, job) // the host is not kept waiting for a node
	}
	return h.act(ctx, receipt, func(ctx context.Context, tx *store.Tx, job jobs.Job) (jobs.Job, error) {
		outcome, err := decide(job)
		if err != nil {
			return job, err
		}
		if err := testify(ctx, tx, job, receipt, kind, text); err != nil {
			return job, err
		}
		if err := recordCommit(ctx, tx); err != nil {
			return job, err
		}
		return h.Queue.Finish(ctx, tx, job.Claim(), outcome)
	})
}

// act changes the job in a transaction in which the receipt holds it.
func (h *HostQueue) act(ctx context.Context, receipt Receipt, change func(context.Context, *store.Tx, jobs.Job) (jobs.Job, error)) (api.HostStatus, error) {
	return store.Change(ctx, h.Store, func(ctx context.Context, tx *store.Tx) (api.HostStatus, error) {
		job, err := receipt.held(ctx, tx)
		if err == nil {
			job, err = change(ctx, tx, job)
		}
		return status(job), err
	})
}

// testify audits a report as the caller's word, since Firefly saw none of it happen.
func testify(ctx context.Context, tx *store.Tx, job jobs.Job, receipt Receipt, kind, text string) (err error) {
	entry := audit.Entry{Kind: kind, Provenance: api.ProvenanceCaller, Actor: receipt.Actor, JobID: job.ID, AttemptID: job.AttemptID}
	if text != "" {
		if entry.Payload, err = payloads.Of(api.Result{Text: text}); err != nil {
			return err
		}
	}
	_, err = audit.Append(ctx, tx, entry)
	return err
}
