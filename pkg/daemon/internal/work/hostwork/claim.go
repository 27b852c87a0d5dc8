package hostwork

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
)

// Host is one connected conversation.
type Host struct {
	Lease, Principal string
}

// Claimed returns the jobs that a host holds.
func Claimed(ctx context.Context, tx *store.Tx, host Host) ([]jobs.Job, error) {
	ids, err := db.New(tx).ListClaimedJobs(ctx, host.Lease)
	if err != nil {
		return nil, err
	}
	held := make([]jobs.Job, len(ids))
	for i, id := range ids {
		if held[i], err = jobs.Get(ctx, tx, id); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// Claim starts a queued host job's attempt, and returns what to do. A host that
// holds the job already gets the same receipt again, in case a reply was lost.
func (h *HostQueue) Claim(ctx context.Context, host Host, jobID string) (api.HostClaim, error) {
	var receipt string
	job, err := store.Change(ctx, h.Store, func(ctx context.Context, tx *store.Tx) (job jobs.Job, err error) {
		if job, err = jobs.Get(ctx, tx, jobID); err != nil {
			return job, err
		}
		switch existing, err := db.New(tx).GetClaim(ctx, jobID); {
		case errors.Is(err, sql.ErrNoRows):
			receipt = "rcpt_" + rand.Text()
			return h.start(ctx, tx, job, host, receipt)
		case err == nil && existing.Lease != host.Lease:
			return job, api.Errorf(api.CodeInvalidState, "another host has claimed %s; list the pending work again", jobID)
		default:
			receipt = existing.Receipt
			return job, err
		}
	})
	if err != nil {
		return api.HostClaim{}, err
	}
	claim, err := h.describe(ctx, job)
	if err != nil {
		return api.HostClaim{}, h.giveUp(ctx, job, err)
	}
	claim.Receipt = receipt
	return claim, nil
}

func (h *HostQueue) start(ctx context.Context, tx *store.Tx, job jobs.Job, host Host, receipt string) (jobs.Job, error) {
	if job.State != api.JobQueued {
		return job, api.Errorf(api.CodeInvalidState, "%s is %s, and only a queued job can be claimed; list the pending work again", job.ID, job.State)
	}
	state, err := scheduler.State(ctx, tx)
	if err != nil {
		return job, err
	}
	if state.Paused {
		return job, api.Errorf(api.CodeInvalidState, "the scheduler is paused, so no job starts; its owner can run: firefly scheduler resume")
	}
	if err := requireFreeWorkspace(ctx, tx, job); err != nil {
		return job, err
	}
	if err := db.New(tx).InsertClaim(ctx, db.InsertClaimParams{JobID: job.ID, Lease: host.Lease, Receipt: receipt}); err != nil {
		return job, err
	}
	return h.Queue.Start(ctx, tx, job, host.Principal)
}

func requireFreeWorkspace(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	live, err := jobs.Live(ctx, tx)
	for _, other := range live {
		if job.Place.Dir != "" && other.Directory() == job.Directory() {
			return api.Errorf(api.CodeInvalidState, "%s is working in %s; claim %s once that has ended", other.ID, job.Place.Dir, job.ID)
		}
	}
	return err
}

// giveUp fails an attempt that cannot be handed over, unless claiming again may help.
func (h *HostQueue) giveUp(ctx context.Context, job jobs.Job, cause error) error {
	failure := scheduler.Refusal(cause)
	if failure == nil {
		return cause
	}
	if err := h.finish(ctx, job, failure); err != nil && !api.HasCode(err, api.CodeStaleFence) {
		return err
	}
	return cause
}

func (h *HostQueue) describe(ctx context.Context, job jobs.Job) (api.HostClaim, error) {
	job, err := h.Prepare(ctx, job)
	if err != nil {
		return api.HostClaim{}, err
	}
	if job.Place.Dir != "" {
		node, err := h.Fleet.Get(job.Node)
		if err == nil {
			_, err = jobs.PrepareWorkspace(ctx, h.Store, node.Helper, job)
		}
		if err != nil {
			return api.HostClaim{}, err
		}
	}
	return store.Get(ctx, h.Store, func(ctx context.Context, tx *store.Tx) (api.HostClaim, error) { return h.brief(ctx, tx, job) })
}
