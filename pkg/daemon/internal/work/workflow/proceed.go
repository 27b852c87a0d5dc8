package workflow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
)

// proceed takes every step as far as it can go, and saves the run.
func (r *Runner) proceed(ctx context.Context, tx *store.Tx, run Run) (Run, error) {
	for moved := true; moved; {
		for _, row := range run.present() {
			if row.Round > 0 && !run.isOver(row) {
				if err := r.advance(ctx, tx, &run, row); err != nil {
					return Run{}, err
				}
			}
		}
		starts := run.graph.Ready(run.standings())
		moved = len(starts) > 0 && !run.Held && run.State != api.WorkflowCanceled
		for i := 0; moved && i < len(starts); i++ {
			if err := run.begin(ctx, tx, starts[i]); err != nil {
				return Run{}, err
			}
		}
	}
	return r.save(ctx, tx, run)
}

// begin gives a step that is ready its row.
func (r *Run) begin(ctx context.Context, tx *store.Tx, start graph.Start) error {
	step, row := r.Steps[start.Step], Row{Step: start.Step, Round: start.Round, State: api.StepPending}
	switch holds, err := r.holds(ctx, tx, step); {
	case err != nil:
		return err
	case !holds:
		row.State = api.StepSkipped
	case step.Approve:
		row.State = api.StepAwaitingApproval
	}
	return r.noteRow(ctx, tx, row)
}

// advance makes the jobs that a step which has begun is due.
func (r *Runner) advance(ctx context.Context, tx *store.Tx, run *Run, row Row) error {
	if row.Divided {
		return r.advanceParts(ctx, tx, run, row)
	}
	if _, broken := run.failure(); broken || row.State != api.StepPending {
		return nil
	}
	if may, err := run.mayAdmit(ctx, tx, row); !may {
		return err
	}
	if run.Steps[row.Step].hasParts() {
		return r.divide(ctx, tx, run, row)
	}
	return r.admit(ctx, tx, run, "", row)
}

// mayAdmit reports whether the run may make a job. It holds the run if the authority for that has lapsed.
func (r *Run) mayAdmit(ctx context.Context, tx *store.Tx, at Row) (bool, error) {
	if r.Held || r.State == api.WorkflowCanceled {
		return false, nil
	}
	_, err := auth.Current(ctx, tx, auth.Principal{ID: cmp.Or(r.Sponsor, r.Principal)})
	if lapse, refused := errors.AsType[*api.Error](err); refused {
		r.Held, r.Lapsed = true, lapse.Message
		return false, record(ctx, tx, *r, at, audit.Entry{Kind: "workflow.pause"})
	}
	return err == nil, err
}

// admit queues the jobs of rows of one step's round. Given a commit, each works in a fork that starts there.
func (r *Runner) admit(ctx context.Context, tx *store.Tx, run *Run, forkAt string, rows ...Row) error {
	words, err := run.wording(ctx, tx, rows[0])
	if err != nil {
		return err
	}
	var spread *scheduler.Spread
	if forkAt != "" && len(run.Elsewhere) > 0 {
		if spread, err = r.Spread(ctx, tx); err != nil {
			return err
		}
	}
	step := run.Steps[rows[0].Step]
	for _, row := range rows {
		draft := step.Job()
		if step.Profiles != nil {
			account, allowed := step.Profiles[row.Item]
			if !allowed {
				row.fail(api.Errorf(api.CodeForbidden, "%.80q is no profile that this run may use; those are %s", row.Item, strings.Join(slices.Sorted(maps.Keys(step.Profiles)), ", ")))
				if err := run.noteRow(ctx, tx, row); err != nil {
					return err
				}
				continue
			}
			draft.Profile, draft.Provider, draft.Model, draft.Fallback = row.Item, account.Provider, account.Model, account.Fallback
		}
		if draft.Kind().UsesCLI || draft.Kind().Converses {
			draft.Choices = run.choicesOf(row)
		}
		if draft.ID = jobs.NewID(); forkAt != "" {
			draft.Node, draft.Place = run.fork(draft, forkAt, spread)
		} else if draft.Kind().HasEffects {
			draft.Node, draft.Place = run.Node, run.Place
		}
		words.values.Item = row.Item
		prompt, finished := r.draftPrompt(step, words)
		row.Unfinished = !finished
		if err := r.admitJob(ctx, tx, run, row, draft, prompt); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) admitJob(ctx context.Context, tx *store.Tx, run *Run, row Row, draft jobs.Job, prompt string) error {
	draft.Principal, draft.Workflow = run.Principal, run.ID
	job, err := r.Queue.Admit(ctx, tx, draft, prompt)
	if err != nil {
		return err
	}
	row.JobID, row.State = job.ID, api.StepState(job.State)
	return run.putRow(ctx, tx, row)
}
