package jobs

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Filter selects jobs. Principal and State select all when empty.
type Filter struct {
	Principal  string
	State      api.JobState
	Executions []api.Execution
	Since      time.Time
	// Before is the place that the page before gave, or 0 for the first.
	Before int64
	Limit  int
}

// List returns jobs, newest first, and the place to go on from if there are more.
func List(ctx context.Context, tx *store.Tx, filter Filter) (page []Job, next int64, err error) {
	seqs, err := filter.newest(ctx, tx)
	if err != nil {
		return nil, 0, err
	}
	for _, seq := range seqs {
		job, _, err := optional(db.New(tx).GetJobBySeq(ctx, seq))
		if err != nil {
			return nil, 0, err
		}
		if job.CreatedAt.Before(filter.Since) {
			break
		}
		if len(page) == filter.Limit {
			return page, page[len(page)-1].Seq, nil
		}
		page = append(page, job)
	}
	return page, 0, nil
}

// newest merges the top of each index range that the filter covers. One scan
// with conditions would instead pass over every job that does not match.
func (f Filter) newest(ctx context.Context, tx *store.Tx) ([]int64, error) {
	counts, err := Counts(ctx, tx)
	if err != nil {
		return nil, err
	}
	var seqs []int64
	seen := map[db.ListJobSeqsParams]bool{}
	for _, count := range counts {
		part := db.ListJobSeqsParams{
			State: string(count.State), Execution: string(count.Execution), Principal: count.Principal,
			Before: cmp.Or(f.Before, math.MaxInt64), MaxRows: int64(f.Limit) + 1,
		}
		if seen[part] || !f.covers(count) {
			continue
		}
		seen[part] = true
		found, err := db.New(tx).ListJobSeqs(ctx, part)
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, found...)
	}
	slices.Sort(seqs)
	slices.Reverse(seqs)
	return seqs, nil
}

func (f Filter) covers(count Count) bool {
	return (f.Principal == "" || f.Principal == count.Principal) &&
		(f.State == "" || f.State == count.State) &&
		slices.Contains(f.Executions, count.Execution)
}

// Scan returns up to limit of the jobs whose Seq is above after, oldest first.
func Scan(ctx context.Context, tx *store.Tx, after int64, limit int) ([]Job, error) {
	return fromRows(db.New(tx).ScanJobs(ctx, db.ScanJobsParams{Seq: after, Limit: int64(limit)}))
}
