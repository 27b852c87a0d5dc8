package jobs

import (
	"context"
	"math"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// Get returns the job with exactly this ID.
func Get(ctx context.Context, tx *store.Tx, id string) (Job, error) {
	job, found, err := optional(db.New(tx).GetJob(ctx, id))
	if err == nil && !found {
		return Job{}, NotFound(id)
	}
	return job, err
}

// Find returns the job with the given ID, name or unique ID prefix, among those
// of one principal, or among all if principal is empty. A name stands for its newest job.
func Find(ctx context.Context, tx *store.Tx, principal, ref string) (Job, error) {
	ref = strings.TrimSpace(ref)
	low, high := ids.PrefixRange(idKind, ref)
	matches, err := fromRows(db.New(tx).FindJobsInRange(ctx, db.FindJobsInRangeParams{Low: low, High: high, Principal: principal}))
	if err != nil {
		return Job{}, err
	}
	// A whole ID wins over a name, and a name over a prefix.
	if len(matches) != 1 || matches[0].ID != ref {
		named, err := fromRows(db.New(tx).FindJobsByName(ctx, db.FindJobsByNameParams{Name: ref, Principal: principal, Before: math.MaxInt64, MaxRows: 1}))
		if err != nil {
			return Job{}, err
		} else if len(named) > 0 {
			matches = named
		}
	}
	return ids.Only(matches, func(job Job) string { return job.ID }, ref, "jobs", NotFound(ref))
}

// FindSole is [Find] for a verb that is hard to undo. It refuses a name that several jobs have on which the verb would act.
func FindSole(ctx context.Context, tx *store.Tx, principal, ref, verb string, actsOn func(Job) bool) (Job, error) {
	job, err := Find(ctx, tx, principal, ref)
	if ref = strings.TrimSpace(ref); err != nil || job.Name != ref || job.ID == ref {
		return job, err
	}
	named := db.FindJobsByNameParams{Name: ref, Principal: principal, Before: math.MaxInt64, MaxRows: 100}
	return job, ids.RequireOne(ref, "jobs", verb, func() ([]Job, error) {
		rows, err := db.New(tx).FindJobsByName(ctx, named)
		for _, row := range rows {
			named.Before = row.Seq
		}
		return fromRows(rows, err)
	}, func(job Job) string { return job.ID }, actsOn)
}

// NotFound is the answer for a job that does not exist, or is not the caller's to see.
func NotFound(ref string) *api.Error {
	return api.Errorf(api.CodeNotFound, "there is no job %q; see them with: firefly job list --all", ref)
}

// Live returns every job that has an attempt under way.
func Live(ctx context.Context, tx *store.Tx) ([]Job, error) {
	return fromRows(db.New(tx).ListLiveJobs(ctx))
}

// UnfinishedWithPlace returns the jobs that have a workspace and have not ended.
func UnfinishedWithPlace(ctx context.Context, tx *store.Tx) ([]Job, error) {
	return fromRows(db.New(tx).ListUnfinishedJobsWithPlace(ctx))
}

// Occupant returns a job that is taken over, or else one that is at work, in a job's workspace. It returns the zero value if there is none.
func Occupant(ctx context.Context, tx *store.Tx, job Job) (Job, error) {
	if job.Directory() == "" {
		return Job{}, nil
	}
	other, found, err := optional(db.New(tx).GetTakenOverJobInWorkspace(ctx, job.Directory()))
	if !found && err == nil {
		other, _, err = optional(db.New(tx).GetLiveJobInWorkspace(ctx, job.Directory()))
	}
	return other, err
}
