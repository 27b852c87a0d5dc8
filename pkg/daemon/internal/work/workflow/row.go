package workflow

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
)

// Row is one round of a step that has begun, or one part of that. A row has at most one job.
type Row struct {
	Step, Round, Part int
	// State follows the job until the row has its answer, and then never changes.
	State api.StepState
	JobID string
	rowDetail
}

// The parts of a step besides its items, which count from 1.
const (
	whole     = 0
	forking   = -1
	gathering = -2
)

// rowDetail is stored as JSON.
type rowDetail struct {
	// Item is what {{each.item}} stands for.
	Item   string     `json:"item,omitempty"`
	Error  *api.Error `json:"error,omitempty"`
	Pause  *api.Pause `json:"pause,omitempty"`
	Result jobs.Text  `json:"result,omitzero"`
	// Choice is the one that Result makes, and Again says that it calls for another round.
	Choice string `json:"choice,omitempty"`
	Again  bool   `json:"again,omitempty"`
	// Revised says that a person has since replaced the result.
	Revised bool `json:"revised,omitempty"`
	// Unfinished is set while the job's prompt waits for [Runner.FinishPrompt].
	Unfinished bool `json:"unfinished,omitempty"`

	// Divided is set once a step with parts has rows for its items.
	Divided bool `json:"divided,omitempty"`
	// PartJob is the job of its only item, if it has no list.
	PartJob string `json:"part_job,omitempty"`
	// Candidates are the items that a judge chooses among, and Picked the one whose work is kept.
	Candidates []string `json:"candidates,omitempty"`
	Picked     int      `json:"picked,omitempty"`
}

const (
	succeeded = api.StepState(api.JobSucceeded)
	failed    = api.StepState(api.JobFailed)
	canceled  = api.StepState(api.JobCanceled)
	paused    = api.StepState(api.JobPaused)
)

func (r Row) jobState() api.JobState { return api.JobState(r.State) }

func (r Row) hasFailed() bool { return r.jobState().Ended() && r.State != succeeded }

// isAtWork reports whether the row has a job that goes on by itself.
func (r Row) isAtWork() bool { return r.jobState().Live() || r.jobState() == api.JobQueued }

func (r *Row) fail(failure *api.Error) { r.State, r.Error, r.Pause = failed, failure, nil }

func decodeRow(stored db.WorkflowRow, err error) (Row, error) {
	row := Row{Step: int(stored.Step), Round: int(stored.Round), Part: int(stored.Part), State: api.StepState(stored.State), JobID: stored.JobID}
	if err != nil {
		return row, err
	}
	return row, json.Unmarshal([]byte(stored.Detail), &row.rowDetail)
}

func decodeRows(stored []db.WorkflowRow, err error) ([]Row, error) {
	rows := make([]Row, len(stored))
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i], err = decodeRow(stored[i], nil)
	}
	return rows, err
}

// putRow stores a row, and keeps the run's own rows in step with it.
func (r *Run) putRow(ctx context.Context, tx *store.Tx, row Row) error {
	detail, err := json.Marshal(row.rowDetail)
	if err != nil {
		return err
	}
	if row.Part == whole {
		rounds := r.rounds[row.Step]
		r.rounds[row.Step] = slices.Replace(rounds, row.Round-1, min(row.Round, len(rounds)), row)
	}
	return db.New(tx).PutRow(ctx, db.PutRowParams{
		WorkflowID: r.ID, Part: int64(row.Part), Step: int64(row.Step), Round: int64(row.Round), State: string(row.State), JobID: row.JobID, Detail: string(detail),
	})
}

// part returns one part of a step's round, with no state if that has not begun.
func (r Run) part(ctx context.Context, tx *store.Tx, of Row, part int) (Row, error) {
	row, err := decodeRow(db.New(tx).GetRow(ctx, db.GetRowParams{WorkflowID: r.ID, Part: int64(part), Step: int64(of.Step), Round: int64(of.Round)}))
	if errors.Is(err, sql.ErrNoRows) {
		return Row{Step: of.Step, Round: of.Round, Part: part}, nil
	}
	return row, err
}

func (r Run) items(ctx context.Context, tx *store.Tx, of Row) ([]Row, error) {
	return decodeRows(db.New(tx).ListItemRows(ctx, db.ListItemRowsParams{WorkflowID: r.ID, Step: int64(of.Step), Round: int64(of.Round)}))
}

// sampleItems returns the first item in each state, which is all that a step's own state depends on.
func (r Run) sampleItems(ctx context.Context, tx *store.Tx, of Row) (sample []Row, _ error) {
	for query := (db.GetItemInNextStateParams{WorkflowID: r.ID, Step: int64(of.Step), Round: int64(of.Round)}); ; {
		row, err := decodeRow(db.New(tx).GetItemInNextState(ctx, query))
		if errors.Is(err, sql.ErrNoRows) {
			return sample, nil
		} else if err != nil {
			return nil, err
		}
		sample, query.After = append(sample, row), string(row.State)
	}
}

func (r Run) allRows(ctx context.Context, tx *store.Tx) ([]Row, error) {
	return decodeRows(db.New(tx).ListRows(ctx, r.ID))
}

// Jobs returns all of a run's jobs.
func (r Run) Jobs(ctx context.Context, tx *store.Tx) (all []jobs.Job, _ error) {
	rows, err := r.allRows(ctx, tx)
	for _, row := range rows {
		if row.JobID != "" {
			job, err := jobs.Get(ctx, tx, row.JobID)
			if err != nil {
				return nil, err
			}
			all = append(all, job)
		}
	}
	return all, err
}
