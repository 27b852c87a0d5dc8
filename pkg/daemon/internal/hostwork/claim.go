package hostwork

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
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
func (d *Desk) Claim(ctx context.Context, host Host, jobID string) (api.HostClaim, error) {
	var receipt string
	job, err := store.Change(ctx, d.Store, func(ctx context.Context, tx *store.Tx) (job jobs.Job, err error) {
		if job, err = jobs.Get(ctx, tx, jobID); err != nil {
			return job, err
		}
		switch existing, err := db.New(tx).GetClaim(ctx, jobID); {
		case errors.Is(err, sql.ErrNoRows):
			receipt = "rcpt_" + rand.Text()
			return d.start(ctx, tx, job, host, receipt)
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
	claim, err := d.describe(ctx, job)
	if err != nil {
		return api.HostClaim{}, d.giveUp(ctx, job, err)
	}
	claim.Receipt = receipt
	return claim, nil
}

func (d *Desk) start(ctx context.Context, tx *store.Tx, job jobs.Job, host Host, receipt string) (jobs.Job, error) {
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
	return d.Queue.Start(ctx, tx, job, host.Principal)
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
func (d *Desk) giveUp(ctx context.Context, job jobs.Job, cause error) error {
	failure := scheduler.Refusal(cause)
	if failure == nil {
		return cause
	}
	if err := d.finish(ctx, job, failure); err != nil && !api.HasCode(err, api.CodeStaleFence) {
		return err
	}
	return cause
}

func (d *Desk) describe(ctx context.Context, job jobs.Job) (api.HostClaim, error) {
	job, err := d.Prepare(ctx, job)
	if err != nil {
		return api.HostClaim{}, err
	}
	if err := d.prepareWorkspace(ctx, job); err != nil {
		return api.HostClaim{}, err
	}
	claim := api.HostClaim{JobID: job.ID, Fence: job.Fence, Workspace: job.Place.Dir, SecondsLeft: int(job.TimeLeft() / time.Second)}
	plan, err := d.turnPlan(ctx, job)
	if err != nil {
		return claim, err
	}
	if plan != nil {
		prompt, images := plan.Prompt()
		claim.Prompt = prompt
		for _, image := range images {
			claim.Images = append(claim.Images, api.HostImage{MediaType: image.MediaType, Data: base64.StdEncoding.EncodeToString(image.Data)})
		}
		return claim, nil
	}
	err = d.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if claim.Prompt, err = jobs.TurnPrompt(ctx, tx, job); err != nil || job.Turn == 1 {
			return err
		}
		view, err := jobs.View(ctx, tx, job)
		claim.FirstPrompt = view.Prompt
		return err
	})
	return claim, err
}
