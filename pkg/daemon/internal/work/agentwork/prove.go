package agentwork

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// recall returns the answer of a turn that an earlier attempt finished, and that only lacks its check.
func (r *run) recall(ctx context.Context) (outcome jobs.Outcome, began bool, err error) {
	if _, err = jobs.PrepareWorkspace(ctx, r.Store, r.node.Helper, r.Job); err != nil {
		outcome, err = r.abandon(ctx, err)
		return outcome, false, err
	}
	err = r.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		outcome.Result, err = jobs.UnprovenAnswer(ctx, tx, r.Job)
		return err
	})
	return outcome, true, err
}

// prove commits the work of a turn that has answered, and holds it to the job's check.
func (r *run) prove(ctx context.Context, outcome jobs.Outcome) (jobs.Outcome, error) {
	job, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Held(ctx, tx, r.Job.Claim()) })
	if err != nil {
		return outcome, err
	}
	result, err := r.check(ctx, &job)
	if err != nil {
		failure := r.Failure(err)
		if failure == nil || ctx.Err() != nil {
			return outcome, err
		}
		result = checks.NotRun(failure)
	}
	if r.closing = append(r.closing, r.checkRecord(job, result)); result.State != api.CheckSkipped {
		r.ended(&outcome, result.EndedAt)
	}
	switch result.State {
	case api.CheckPassed, api.CheckSkipped:
		return outcome, nil
	case api.CheckFailed, api.CheckTimedOut:
		outcome.Repair = "Your work is not done yet. " + result.Report(job.Recipe.Check)
	default:
	}
	outcome.Unproven, outcome.Err = true, cmp.Or(result.Fault, api.Errorf(api.CodeCheckFailed,
		"%s; see `firefly job audit %s`, then send the job a follow-up, or fix the work and resume the job", result.Message, job.ID))
	return outcome, nil
}

// check leaves job with the run that the result belongs to.
func (r *run) check(ctx context.Context, job *jobs.Job) (checks.Result, error) {
	plan, err := r.Checks.Plan(r.node, job.Recipe, job.Profile)
	if err != nil {
		return checks.Result{}, err
	}
	// Once the check has begun, what is new in the workspace is its own, and must not be committed.
	if job.CheckRun.AttemptID == job.AttemptID {
		r.closing = nil
	} else if early, err := r.beginCheck(ctx, job); err != nil || early.State != "" {
		return early, err
	}
	deadline, err := r.deadline(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	result, err := r.Checks.Run(ctx, r.Stop, checks.Run{
		Plan: plan, Node: r.node, Workspace: job.Place, Owner: job.AttemptID, Since: job.CheckRun.Since, SetUp: job.SetupDue, Deadline: deadline,
	})
	if job.Place.Kind == nodeproto.Worktree && (err == nil || r.Failure(err) != nil) {
		err = cmp.Or(err, r.node.Helper.NoteSetup(ctx, job.Place))
	}
	return result, err
}

// beginCheck returns a result if there is one without running anything.
func (r *run) beginCheck(ctx context.Context, job *jobs.Job) (early checks.Result, _ error) {
	settled, err := r.node.Helper.SettleWork(ctx, nodeproto.SettleWorkRequest{CommitRequest: job.CommitRequest(), Protect: job.Recipe.Protect, Step: protectedFrom(*job)})
	if err != nil {
		return early, err
	}
	r.closing = append(r.closing, jobs.RecordCommit(*job, settled.Committed))
	check := api.Check{State: api.CheckRunning, Command: job.Recipe.Check, Commit: settled.Head}
	if job.Check != nil {
		check.Runs = job.Check.Runs
	}
	job.Check, job.CheckRun = &check, jobs.CheckRun{AttemptID: job.AttemptID, Since: time.Now()}
	if settled.Unchanged && settled.Obstacle == "" && job.Recipe.IsProjectsCheck() && !job.Recipe.Always {
		return checks.Result{State: api.CheckSkipped}, nil
	}
	if check.Runs++; settled.Obstacle != "" {
		return checks.Result{State: api.CheckFailed, Message: settled.Obstacle}, nil
	}
	begun := r.edited(func(d *jobs.Detail) { d.Check, d.CheckRun = job.Check, job.CheckRun })
	if err := r.write(ctx, append(r.closing, begun, r.published(api.EventJobCheck, check))...); err != nil {
		return early, err
	}
	r.closing = nil
	return early, nil
}

func (r *run) checkRecord(job jobs.Job, result checks.Result) write {
	check := *cmp.Or(job.Check, job.Recipe.PendingCheck())
	check.State, check.Message = result.State, result.Message
	entry, encodeErr := result.Entry(checks.AfterTurn, check.Command, check.Commit)
	return func(ctx context.Context, tx *store.Tx) error {
		if job.CheckRun.AttemptID == job.AttemptID {
			tx.AfterCommit(func() { r.Checks.Observe(checks.AfterTurn, result.State, time.Since(job.CheckRun.Since)) })
		}
		return cmp.Or(encodeErr,
			r.edited(func(d *jobs.Detail) { d.Check, d.SetupDue = &check, d.SetupDue && !result.SetUp })(ctx, tx),
			r.audited(entry, nil)(ctx, tx),
			r.published(api.EventJobCheck, check)(ctx, tx))
	}
}
