package workflow

import (
	"context"
	"slices"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// admitForking queues the job that commits the run's worktree, and answers with that commit.
// Being a job, it takes its turn in the worktree.
func (r *Runner) admitForking(ctx context.Context, tx *store.Tx, run *Run, p parts) error {
	errand := jobs.Errand{Share: len(run.Elsewhere) > 0 || run.Place.IsMirrored()}
	return r.admitErrand(ctx, tx, run, p.forking, "Commit the work before the step "+run.Steps[p.of.Step].ID+" forks", errand)
}

// admitGathering queues the job that merges a step's forks in their order, or the one that its judge has picked, and drops the rest.
func (r *Runner) admitGathering(ctx context.Context, tx *store.Tx, run *Run, p parts) error {
	step, forked := run.Steps[p.of.Step], p.of
	keeps := func(item Row) bool { return step.flow().Fork == api.ForkMerge && item.State == succeeded }
	if step.flow().Pick != "" {
		forked, keeps = run.judged(step), func(item Row) bool { return item.Part == p.picked() }
	}
	items, err := run.items(ctx, tx, forked)
	if err != nil {
		return err
	}
	var errand jobs.Errand
	for _, item := range items {
		if keeps(item) {
			errand.Merge = append(errand.Merge, item.JobID)
		} else if item.JobID != "" {
			errand.Drop = append(errand.Drop, item.JobID)
		}
	}
	return r.admitErrand(ctx, tx, run, p.gathering, "Gather the forks of the step "+run.Steps[forked.Step].ID, errand)
}

func (r *Runner) admitErrand(ctx context.Context, tx *store.Tx, run *Run, row Row, purpose string, errand jobs.Errand) error {
	draft := jobs.Job{ID: jobs.NewID(), Profile: run.Steps[row.Step].Job().Profile, Execution: api.ExecutionCommand, Detail: run.Errands}
	draft.Errand = errand
	draft.Node, draft.Place = run.Node, run.Place
	return r.admitJob(ctx, tx, run, row, draft, purpose)
}

// fork returns the node and the worktree for an item's job. Spread is nil for a run that stays on one node.
func (r Run) fork(job jobs.Job, commit string, spread *scheduler.Spread) (string, nodeproto.Workspace) {
	if spread != nil && job.Kind().RunsOnNode {
		node := spread.Take(job.Profile, r.ForkNodes[job.Profile])
		if place, isOther := r.Elsewhere[node]; isOther {
			return node, place.Fork(job.ID, commit)
		}
	}
	return r.Node, r.Place.Fork(job.ID, commit)
}

// FarForks returns the jobs whose forks are still there, on other nodes than the run's.
func (r Run) FarForks(ctx context.Context, tx *store.Tx) ([]jobs.Job, error) {
	if len(r.Elsewhere) == 0 {
		return nil, nil
	}
	all, err := r.Jobs(ctx, tx)
	return slices.DeleteFunc(all, func(job jobs.Job) bool { return job.Place.ID != job.ID || job.Node == r.Node || job.Cleaned != nil }), err
}

// judged returns the row of the step whose forks a judge chooses among.
func (r Run) judged(judge Step) Row { return r.latest(r.graph.Index(judge.flow().Pick)) }

// candidates returns the numbers of the attempts that have passed. One that changed
// nothing was never checked, and so counts only if there is no other.
func (r Run) candidates(ctx context.Context, tx *store.Tx, judge Step) (passed []string, _ error) {
	var idle []string
	items, err := r.items(ctx, tx, r.judged(judge))
	for _, item := range items {
		if item.State != succeeded {
			continue
		}
		job, err := jobs.Get(ctx, tx, item.JobID)
		switch {
		case err != nil:
			return nil, err
		case job.Check != nil && job.Check.State == api.CheckSkipped:
			idle = append(idle, strconv.Itoa(item.Part))
		default:
			passed = append(passed, strconv.Itoa(item.Part))
		}
	}
	if len(passed) == 0 {
		return idle, err
	}
	return passed, err
}

// picked is the judge's choice, or else the only candidate.
func (p parts) picked() int {
	choice := p.of.Candidates[0]
	if len(p.items) > 0 {
		choice = p.items[0].Choice
	}
	number, _ := strconv.Atoi(choice) // each candidate is a number
	return number
}

// RequireFork refuses to set a run's job going again in a fork that has been gathered, or is about to be.
func RequireFork(ctx context.Context, tx *store.Tx, run Run, job jobs.Job) error {
	if job.Place.ID != job.ID {
		return nil
	}
	gone := job.Cleaned != nil
	for _, row := range run.present() {
		part, err := run.part(ctx, tx, row, gathering)
		if err != nil {
			return err
		}
		if part.isAtWork() {
			gatherer, err := jobs.Get(ctx, tx, part.JobID)
			if err != nil {
				return err
			}
			gone = gone || slices.Contains(gatherer.Errand.Merge, job.ID) || slices.Contains(gatherer.Errand.Drop, job.ID)
		}
	}
	if gone {
		return api.Errorf(api.CodeInvalidState, "%s worked in a fork, which goes once its step has ended, so the job cannot go on; start a new run", job.ID)
	}
	return nil
}
