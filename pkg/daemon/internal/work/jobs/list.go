package jobs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// Filter selects jobs. Principal, Group, Node and State select all when empty.
type Filter struct {
	Principal  string
	Group      string
	Node       string
	State      api.JobState
	Executions []api.Execution
	Since      time.Time
	// Among, if set, keeps to those jobs.
	Among Candidates
	// Before is the place that the page before gave, or 0 for the first.
	Before int64
	Limit  int
}

// Candidates returns the Seqs of some jobs, as a JSON array. It covers all of its jobs
// from rest up to before, and rest is 0 if that leaves none.
type Candidates func(ctx context.Context, tx *store.Tx, before int64) (seqs string, rest int64, _ error)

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
	if f.Among != nil {
		return f.newestCandidates(ctx, tx)
	}
	if f.Group != "" {
		return db.New(tx).ListGroupSeqs(ctx, db.ListGroupSeqsParams{
			GroupName: f.Group, Node: f.Node, Principal: f.Principal, State: string(f.State), Executions: fmt.Sprint(f.Executions),
			Before: cmp.Or(f.Before, math.MaxInt64), MaxRows: int64(f.Limit) + 1,
		})
	}
	if f.Node != "" {
		return db.New(tx).ListNodeSeqs(ctx, db.ListNodeSeqsParams{
			Node: f.Node, Principal: f.Principal, State: string(f.State), Executions: fmt.Sprint(f.Executions),
			Before: cmp.Or(f.Before, math.MaxInt64), MaxRows: int64(f.Limit) + 1,
		})
	}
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

func (f Filter) newestCandidates(ctx context.Context, tx *store.Tx) (seqs []int64, _ error) {
	for before := cmp.Or(f.Before, math.MaxInt64); before > 0 && len(seqs) <= f.Limit; {
		candidates, rest, err := f.Among(ctx, tx, before)
		if err != nil {
			return nil, err
		}
		found, err := db.New(tx).ListSeqsAmong(ctx, db.ListSeqsAmongParams{
			Seqs: candidates, GroupName: f.Group, Node: f.Node, Principal: f.Principal, State: string(f.State), Executions: fmt.Sprint(f.Executions),
			Before: before, MaxRows: int64(f.Limit) + 1,
		})
		if err != nil {
			return nil, err
		}
		seqs, before = append(seqs, found...), rest
	}
	return seqs, nil
}

func (f Filter) covers(count Count) bool {
	return (f.Principal == "" || f.Principal == count.Principal) &&
		(f.State == "" || f.State == count.State) &&
		slices.Contains(f.Executions, count.Execution)
}
