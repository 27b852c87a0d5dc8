package jobs

import (
	"cmp"
	"context"
	"math"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger"
)

// SharedBudget adds what a job has spent, which may be nothing, to its run's usage. It returns a refusal if that has reached its budget.
type SharedBudget func(ctx context.Context, tx *store.Tx, job Job, spent api.Usage) (*api.Error, error)

// SetSharedBudget is for wiring, before the queue is in use.
func (q *Queue) SetSharedBudget(shared SharedBudget) { q.shared = shared }

// Meter records all that a live attempt has used so far, and may be repeated. It returns a refusal if the attempt should use no more.
func (q *Queue) Meter(ctx context.Context, tx *store.Tx, claim Claim, used api.Usage) (*api.Error, error) {
	job, err := Held(ctx, tx, claim)
	if err != nil {
		return nil, err
	}
	spent := minus(used, job.Metered)
	if job, err = Edit(ctx, tx, job, func(d *Detail) { d.Usage, d.Metered = d.Usage.Add(spent), used }); err != nil {
		return nil, err
	}
	if err := ledger.Add(ctx, tx, job.entry(spent)); err != nil {
		return nil, err
	}
	refusal, err := q.overdrawn(ctx, tx, job, spent)
	if refusal != nil || err != nil {
		return refusal, err
	}
	balance, err := ledger.BalanceOf(ctx, tx, job.Principal)
	return balance.Refusal(), err
}

// settle records the rest of an ending attempt's usage. It returns the attempt's whole usage, and that rest.
func (q *Queue) settle(ctx context.Context, tx *store.Tx, job Job, outcome Outcome) (used, rest api.Usage, err error) {
	used = outcome.Result.Usage
	// Whoever has lost an attempt cannot say how far it came.
	lost := outcome.Err != nil && outcome.Err.Code == api.CodeJobInterrupted && !outcome.Unproven && job.Unproven.Hash == ""
	if !job.Kind().UsesCLI || !outcome.Asked && !lost && job.Metered == (api.Usage{}) {
		return used, used, nil
	}
	if !outcome.Asked {
		used = job.Metered
		used.Partial = true
	}
	entry := job.entry(minus(used, job.Metered))
	if entry.Ends = true; used.Partial && !job.Kind().HasEffects { // an agent has reported all but its last call
		balance, err := ledger.BalanceOf(ctx, tx, job.Principal)
		if entry.Surcharge = balance.Surcharge(used.Total()); err != nil {
			return used, rest, err
		}
	}
	_, err = q.overdrawn(ctx, tx, job, entry.Usage)
	return used, entry.Usage, cmp.Or(err, ledger.Add(ctx, tx, entry))
}

func (j Job) entry(spent api.Usage) ledger.Entry {
	return ledger.Entry{Principal: j.Principal, Profile: j.Profile, Model: j.Model, Project: j.project(), Usage: spent}
}

// minus keeps u's own word on whether it is whole.
func minus(u, less api.Usage) api.Usage {
	return u.Add(api.Usage{
		InputTokens: -less.InputTokens, CachedInputTokens: -less.CachedInputTokens, CacheWriteTokens: -less.CacheWriteTokens,
		OutputTokens: -less.OutputTokens, ReasoningTokens: -less.ReasoningTokens,
	})
}

// overdrawn charges a job's run, and returns a refusal if the job's own budget or the run's is spent.
func (q *Queue) overdrawn(ctx context.Context, tx *store.Tx, job Job, spent api.Usage) (refusal *api.Error, err error) {
	if job.Workflow != "" && q.shared != nil {
		refusal, err = q.shared(ctx, tx, job, spent)
	}
	if job.Budget > 0 && job.Usage.Total() >= job.Budget {
		refusal = api.Errorf(api.CodeBudgetExceeded, "the job has used %d tokens, and its budget is %d; raise that with: firefly job resume %s --budget AMOUNT",
			job.Usage.Total(), job.Budget, job.ID)
	}
	return refusal, err
}

// Overdrawn returns a refusal if a job's next attempt would ask a model, and its own budget or its run's is spent.
func (q *Queue) Overdrawn(ctx context.Context, tx *store.Tx, job Job) (*api.Error, error) {
	if !job.Kind().UsesCLI || job.Unproven.Hash != "" {
		return nil, nil
	}
	return q.overdrawn(ctx, tx, job, api.Usage{})
}

// Withhold keeps a queued job from starting, for want of a budget. It fails one whose caller cannot wait, and pauses any other.
func (q *Queue) Withhold(ctx context.Context, tx *store.Tx, job Job, refusal *api.Error) error {
	m := move{trigger: Hold, edit: func(j *Job) { j.Pause = BudgetPause(refusal) }}
	if !job.Line().CanWait() {
		m = move{trigger: Fail, edit: func(j *Job) { j.fail(refusal) }}
	}
	_, err := q.apply(ctx, tx, job, m)
	return err
}

// BudgetPause is the wait that a spent budget calls for.
func BudgetPause(refusal *api.Error) *api.Pause {
	return &api.Pause{Reason: api.PauseBudget, Message: refusal.Message, ResumeAt: refusal.RetryAt}
}

// ResumeForToken queues the jobs that a token's budget has paused, since that has changed.
func (q *Queue) ResumeForToken(ctx context.Context, tx *store.Tx, principal, actor string) error {
	paused, _, err := List(ctx, tx, Filter{Principal: principal, State: api.JobPaused, Executions: api.Executions(), Limit: math.MaxInt32})
	for _, job := range paused {
		if err == nil && job.Pause.Reason == api.PauseBudget && !job.Pause.ResumeAt.IsZero() {
			_, err = q.Resume(ctx, tx, job, actor)
		}
	}
	return err
}

// Exempt lets a queued job use its profile's reserve, until it is next set going.
func (q *Queue) Exempt(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	exempt := job
	exempt.Priority = PriorityExempt
	if err := save(ctx, tx, job, &exempt); err != nil {
		return job, err
	}
	_, err := audit.Append(ctx, tx, audit.Entry{Kind: "job.exempt", Actor: actor, JobID: job.ID})
	return exempt, err
}

// SetBudget changes a job's own budget.
func SetBudget(ctx context.Context, tx *store.Tx, job Job, budget int64, actor string) (Job, error) {
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "job.budget", Actor: actor, JobID: job.ID, Detail: map[string]int64{"budget": budget}}); err != nil {
		return job, err
	}
	return Edit(ctx, tx, job, func(d *Detail) { d.Budget = budget })
}
