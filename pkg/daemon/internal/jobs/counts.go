package jobs

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Line is the jobs that are served strictly in turn, oldest first.
type Line struct {
	Profile   string
	Execution api.Execution
	Principal string
	// Gated jobs stay queued while their provider's gate is closed.
	Gated bool
}

// Count is how many jobs of a line are in a state.
type Count struct {
	Line
	State api.JobState
	Jobs  int64
}

func (j Job) count(jobs int64) db.AddToCountParams {
	return db.AddToCountParams{
		State: string(j.State), Profile: j.Profile, Execution: string(j.Execution),
		Principal: j.Principal, Gated: store.Flag(j.gated()), Jobs: jobs,
	}
}

func recount(ctx context.Context, tx *store.Tx, before, after Job) error {
	if before.count(0) == after.count(0) {
		return nil
	}
	if before.State != "" {
		if err := db.New(tx).AddToCount(ctx, before.count(-1)); err != nil {
			return err
		}
	}
	return db.New(tx).AddToCount(ctx, after.count(+1))
}

// Counts returns every count above zero. Its cost does not grow with the jobs stored.
func Counts(ctx context.Context, tx *store.Tx) ([]Count, error) {
	return fromCounts(db.New(tx).ListCounts(ctx))
}

// ActiveCounts is [Counts] for queued and live jobs alone.
func ActiveCounts(ctx context.Context, tx *store.Tx) ([]Count, error) {
	return fromCounts(db.New(tx).ListActiveCounts(ctx))
}

func fromCounts(rows []db.JobCount, err error) ([]Count, error) {
	counts := make([]Count, len(rows))
	for i, row := range rows {
		counts[i] = Count{
			Line:  Line{Profile: row.Profile, Execution: api.Execution(row.Execution), Principal: row.Principal, Gated: row.Gated != 0},
			State: api.JobState(row.State),
			Jobs:  row.Jobs,
		}
	}
	return counts, err
}

// Next returns the line's oldest queued job that can start. Unless directories
// are shared, that leaves out a job whose workspace another is running in. An agent
// job on one of the offline nodes waits too, so that it takes no other's turn.
func Next(ctx context.Context, tx *store.Tx, line Line, shared bool, offline ...string) (job Job, found bool, err error) {
	if line.Execution != api.ExecutionAgent {
		offline = nil
	}
	return optional(db.New(tx).NextQueuedJob(ctx, db.NextQueuedJobParams{
		Profile: line.Profile, Execution: string(line.Execution), Principal: line.Principal, Gated: store.Flag(line.Gated), Shared: shared,
		Offline: nodeSet(offline),
	}))
}

// Outstanding reports whether any job is queued, live, or paused until a known time.
func Outstanding(ctx context.Context, tx *store.Tx) (bool, error) {
	if active, err := ActiveCounts(ctx, tx); err != nil || len(active) > 0 {
		return err == nil, err
	}
	_, timed, err := optional(db.New(tx).NextResumingJob(ctx))
	return timed, err
}
