package jobs

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// prunableSince is zero unless the job can be pruned by itself. A workflow's job goes with its run.
func (j Job) prunableSince() time.Time {
	if j.Omitted != "" || j.Workflow != "" || j.TakeOver != nil {
		return time.Time{}
	}
	return j.EndedAt
}

// Prunable returns the next page of the jobs that ended before the given time and still have content.
func Prunable(ctx context.Context, tx *store.Tx, before time.Time, page *store.Page) ([]Job, error) {
	rows, err := db.New(tx).ListPrunableJobs(ctx, db.ListPrunableJobsParams{
		Before: store.Stamp(before), Since: page.Stamp, After: page.Seq, MaxRows: page.Size,
	})
	for _, row := range rows {
		page.Stamp, page.Seq = row.PrunableSince, row.Seq
	}
	return fromRows(rows, err)
}

// Prune leaves only the metadata of an ended job, which then never runs again. Its payloads are the caller's to release.
func Prune(ctx context.Context, tx *store.Tx, job Job) error {
	_, err := Edit(ctx, tx, job, func(d *Detail) {
		d.Omitted, d.Prompt, d.Result, d.Denials = api.OmittedPruned, Text{}, Text{}, nil
		d.Title, d.Unproven, d.TaskAnswer, d.Steers = "", Text{}, Text{}, nil
		if d.Request != nil {
			d.Request.Retained = false
		}
	})
	return err
}

// CheckContent refuses if the job's request and answer are not stored.
func (j Job) CheckContent() error {
	var refusal *api.Error
	switch j.Omitted {
	case api.OmittedPruned:
		refusal = api.Errorf(api.CodeInvalidState, "%s has been pruned, so its prompt and result are gone; submit the work again", j.ID)
	case api.OmittedUnrecorded:
		refusal = api.Errorf(api.CodeInvalidState,
			"the request and answer of %s were not stored, because of profiles.%s.record; send the request again", j.ID, j.Profile)
	default:
		return nil
	}
	refusal.JobID = j.ID
	return refusal
}
