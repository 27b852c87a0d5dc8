package jobs

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// Line is the jobs that are served strictly in turn, oldest first.
type Line struct {
	Profile   string
	Execution api.Execution
	// Node is empty for work that runs on none.
	Node       string
	Principal  string
	Foreground bool
	Priority   Priority
}

// CanWait reports whether the line's jobs stay queued while they cannot be served. The
// others start, so that their callers are refused at once or get a fallback's answer.
func (l Line) CanWait() bool { return !l.Foreground || KindOf(l.Execution).OutlivesDaemon }

// Line returns the line that the job is in.
func (j Job) Line() Line {
	return Line{j.Profile, j.Execution, j.slotNode(), j.Principal, j.Foreground, j.Priority}
}

// Count is how many jobs of a line are in a state.
type Count struct {
	Line
	State api.JobState
	Jobs  int64
}

func (j Job) count(jobs int64) db.AddToCountParams {
	return db.AddToCountParams{
		State: string(j.State), Profile: j.Profile, Execution: string(j.Execution), Node: j.slotNode(),
		Principal: j.Principal, Foreground: store.Flag(j.Foreground), Priority: int64(j.Priority), Jobs: jobs,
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
			Line:  Line{row.Profile, api.Execution(row.Execution), row.Node, row.Principal, row.Foreground != 0, Priority(row.Priority)},
			State: api.JobState(row.State),
			Jobs:  row.Jobs,
		}
	}
	return counts, err
}

// Obstacles are what keeps some of a line's jobs queued, without taking another's turn.
type Obstacles struct {
	// SharedWorkspace lets a job start in a directory that another is running in.
	SharedWorkspace bool
	// Gates hold every job that they cover, but for those that can go on to the profile Fallback.
	Gates    []gates.Gate
	Fallback string
}

// Next returns the line's oldest queued job that can start.
func Next(ctx context.Context, tx *store.Tx, line Line, obstacles Obstacles) (job Job, found bool, err error) {
	query := db.NextQueuedJobParams{
		Profile: line.Profile, Execution: string(line.Execution), Node: line.Node, Principal: line.Principal,
		Foreground: store.Flag(line.Foreground), Priority: int64(line.Priority), Shared: obstacles.SharedWorkspace, Open: true,
	}
	if line.CanWait() {
		var models []string
		for _, gate := range obstacles.Gates {
			models, query.Open = append(models, gate.Model), query.Open && gate.Model != ""
		}
		query.Models, query.Fallback = nameSet(models), obstacles.Fallback
	}
	if !query.Open && query.Fallback == "" {
		return Job{}, false, nil // without reading the whole line
	}
	return optional(db.New(tx).NextQueuedJob(ctx, query))
}

// Oldest returns the first of the jobs that a count is of.
func Oldest(ctx context.Context, tx *store.Tx, of Count, limit int64) ([]Job, error) {
	return fromRows(db.New(tx).ListOldestInLine(ctx, db.ListOldestInLineParams{
		State: string(of.State), Profile: of.Profile, Execution: string(of.Execution), Node: of.Node, Principal: of.Principal,
		Foreground: store.Flag(of.Foreground), Priority: int64(of.Priority), MaxRows: limit,
	}))
}

// nameSet writes names so that SQL can look for one among them.
func nameSet(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "\n" + strings.Join(names, "\n") + "\n"
}

// Outstanding reports whether any job is queued, live, or paused until a known time.
func Outstanding(ctx context.Context, tx *store.Tx) (bool, error) {
	if active, err := ActiveCounts(ctx, tx); err != nil || len(active) > 0 {
		return err == nil, err
	}
	_, timed, err := optional(db.New(tx).NextResumingJob(ctx))
	return timed, err
}
