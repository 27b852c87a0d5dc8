package prune

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/prune/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/search"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

// batch is how many jobs or runs one transaction takes.
const batch = 100

// pass is one walk over the work that is due. A dry run takes the same walk in
// transactions that only read, so it counts exactly what a prune deletes.
type pass struct {
	in      func(context.Context, store.Func) error
	release *payloads.Release
	report  api.PruneReport
}

func newPass(database *store.Store, options api.PruneOptions) *pass {
	p := &pass{in: database.Write, release: payloads.NewRelease(options.DryRun), report: api.PruneReport{Before: options.Before, DryRun: options.DryRun}}
	if options.DryRun {
		p.in = database.Read
	}
	return p
}

func (p *pass) run(ctx context.Context) (api.PruneReport, error) {
	if err := walk(ctx, p, workflow.Prunable, p.pruneRun); err != nil {
		return api.PruneReport{}, err
	}
	if err := walk(ctx, p, jobs.Prunable, p.pruneJob); err != nil {
		return api.PruneReport{}, err
	}
	p.report.Payloads, p.report.FreedBytes = p.release.Payloads, p.release.Bytes
	return p.report, nil
}

// walk visits all that list returns, a page to a transaction.
func walk[T any](ctx context.Context, p *pass,
	list func(context.Context, *store.Tx, time.Time, *store.Page) ([]T, error), visit func(context.Context, *store.Tx, T) error,
) error {
	page := store.Page{Size: batch}
	for more := true; more; {
		err := p.in(ctx, func(ctx context.Context, tx *store.Tx) error {
			due, err := list(ctx, tx, p.report.Before, &page)
			for _, work := range due {
				if err := visit(ctx, tx, work); err != nil {
					return err
				}
			}
			if more = len(due) == batch; err != nil || len(due) == 0 || p.report.DryRun {
				return err
			}
			return search.Purge(ctx, tx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pruneRun takes a run and its steps' jobs together, since the run's results are those jobs' payloads.
func (p *pass) pruneRun(ctx context.Context, tx *store.Tx, run workflow.Run) error {
	steps, err := run.Jobs(ctx, tx)
	// A step's job can outlast its run, as when it is slow to be canceled.
	if err != nil || slices.ContainsFunc(steps, func(job jobs.Job) bool { return !job.State.Ended() || !job.EndedAt.Before(p.report.Before) }) {
		return err
	}
	for _, job := range steps {
		if err := p.pruneJob(ctx, tx, job); err != nil {
			return err
		}
	}
	p.report.Workflows++
	if err := p.release.Payload(ctx, tx, run.Snapshot); err != nil || p.report.DryRun {
		return err
	}
	return workflow.Prune(ctx, tx, run)
}

func (p *pass) pruneJob(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	if job.Omitted != "" {
		return nil
	}
	sessions, err := sessionsOf(ctx, tx, job)
	if err != nil {
		return err
	}
	p.report.Jobs++
	p.report.Sessions += int64(len(sessions))
	if err := p.releaseContent(ctx, tx, job); err != nil || p.report.DryRun {
		return err
	}
	for _, session := range sessions {
		if err := db.New(tx).AddSession(ctx, session); err != nil {
			return err
		}
	}
	if err := toolcalls.Prune(ctx, tx, job.ID); err != nil {
		return err
	}
	if err := search.Forget(ctx, tx, job); err != nil {
		return err
	}
	return jobs.Prune(ctx, tx, job)
}

func (p *pass) releaseContent(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	if job.Request != nil {
		if err := p.release.Sequence(ctx, tx, job.Request.History); err != nil {
			return err
		}
		if err := p.release.Payload(ctx, tx, job.Request.Echo); err != nil {
			return err
		}
	}
	return audit.Citations(ctx, tx, job.ID, func(hash string) error { return p.release.Payload(ctx, tx, hash) })
}

// sessionsOf returns the sessions that a CLI saved for a job. Each retry starts another.
func sessionsOf(ctx context.Context, tx *store.Tx, job jobs.Job) (sessions []db.AddSessionParams, _ error) {
	if !job.Kind().IsAgent() {
		return nil, nil
	}
	nodeAt, err := jobs.NodeHistory(ctx, tx, job)
	if err != nil {
		return nil, err
	}
	attempts, err := jobs.Attempts(ctx, tx, job.ID, 0, math.MaxInt32)
	for _, attempt := range attempts {
		profile, provider := job.RanOn(attempt.Fence)
		session := db.AddSessionParams{
			Node: nodeAt(attempt.Fence), Provider: string(provider), Profile: profile, SessionID: attempt.SessionID, EndedAt: store.Stamp(job.EndedAt),
		}
		if attempt.SessionID != "" && !slices.Contains(sessions, session) {
			sessions = append(sessions, session)
		}
	}
	return sessions, err
}
