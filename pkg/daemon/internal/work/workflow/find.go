package workflow

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
)

const idKind = "wf"

// NewID returns an ID for a run that is yet to start.
func NewID() string { return ids.New(idKind) }

// Get returns the run with exactly this ID, which must exist.
func Get(ctx context.Context, tx *store.Tx, id string) (Run, error) {
	row, err := db.New(tx).GetRun(ctx, id)
	if err != nil {
		return Run{}, err
	}
	return load(ctx, tx, row)
}

// IsRunning is for those who wait for a run. It costs the same however many steps that has.
func IsRunning(ctx context.Context, tx *store.Tx, id string) (bool, error) {
	state, err := db.New(tx).GetRunState(ctx, id)
	return api.WorkflowState(state) == api.WorkflowRunning, err
}

// Find returns the run with the given ID, name or unique ID prefix, among those
// of one principal, or among all if principal is empty. A name stands for its newest run.
func Find(ctx context.Context, tx *store.Tx, principal, ref string) (Run, error) {
	ref = strings.TrimSpace(ref)
	low, high := ids.PrefixRange(idKind, ref)
	rows, err := db.New(tx).FindRunsInRange(ctx, db.FindRunsInRangeParams{Low: low, High: high, Principal: principal})
	if err != nil {
		return Run{}, err
	}
	named, err := db.New(tx).FindRunsByName(ctx, db.FindRunsByNameParams{Name: ref, Principal: principal, Before: math.MaxInt64, MaxRows: 1})
	if err != nil {
		return Run{}, err
	}
	// A whole ID wins over a name, and a name over a prefix.
	if whole := len(rows) == 1 && rows[0].ID == ref; !whole && len(named) > 0 {
		rows = named
	}
	row, err := ids.Only(rows, func(row db.Workflow) string { return row.ID }, ref, "workflows",
		api.Errorf(api.CodeNotFound, "there is no workflow %q; see them with: firefly workflow list", ref))
	if err != nil {
		return Run{}, err
	}
	return load(ctx, tx, row)
}

// FindSole is [Find] for a verb that is hard to undo. It refuses a name that several runs have on which the verb would act.
func FindSole(ctx context.Context, tx *store.Tx, principal, ref, verb string, actsOn func(Run) bool) (Run, error) {
	run, err := Find(ctx, tx, principal, ref)
	if ref = strings.TrimSpace(ref); err != nil || run.Name != ref || run.ID == ref {
		return run, err
	}
	named := db.FindRunsByNameParams{Name: ref, Principal: principal, Before: math.MaxInt64, MaxRows: 100}
	return run, ids.RequireOne(ref, "workflows", verb, func() ([]Run, error) {
		rows, err := db.New(tx).FindRunsByName(ctx, named)
		for _, row := range rows {
			named.Before = row.Seq
		}
		return loadAll(ctx, tx, rows, err)
	}, func(run Run) string { return run.ID }, actsOn)
}

// UnderWay returns the runs that are yet to succeed, fail or be canceled.
func UnderWay(ctx context.Context, tx *store.Tx) ([]Run, error) {
	rows, err := db.New(tx).ListRunsUnderWay(ctx)
	return loadAll(ctx, tx, rows, err)
}

func loadAll(ctx context.Context, tx *store.Tx, rows []db.Workflow, err error) ([]Run, error) {
	if err != nil {
		return nil, err
	}
	runs := make([]Run, len(rows))
	for i, row := range rows {
		if runs[i], err = load(ctx, tx, row); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// Filter selects runs. Principal and State select all when empty.
type Filter struct {
	Principal string
	State     api.WorkflowState
	// Before is the place that the page before gave, or 0 for the first.
	Before int64
	Limit  int
}

// List returns summaries, newest first, and the place to go on from if there are more.
func List(ctx context.Context, tx *store.Tx, filter Filter) (page []api.Workflow, next int64, err error) {
	rows, err := db.New(tx).ListRuns(ctx, db.ListRunsParams{
		Before: cmp.Or(filter.Before, math.MaxInt64), Principal: filter.Principal, State: string(filter.State), MaxRows: int64(filter.Limit) + 1,
	})
	if err != nil {
		return nil, 0, err
	}
	if len(rows) > filter.Limit {
		rows, next = rows[:filter.Limit], rows[filter.Limit-1].Seq
	}
	for _, row := range rows {
		run, err := load(ctx, tx, row)
		if err != nil {
			return nil, 0, err
		}
		page = append(page, run.Summary())
	}
	return page, next, nil
}
