// Package landing keeps a durable queue for each branch, and puts the work in it on that branch.
//
// Each queue has one goroutine, which takes one step at a time from what is stored. Whatever a step
// asks of a node may be asked again, and the commits that are to land are stored before the branch
// moves. So after a crash nothing lands twice, unchecked or unrecorded.
package landing

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Config is what the queues work with.
type Config struct {
	Store     *store.Store
	Events    *events.Log
	Jobs      *jobs.Queue
	Workflows *workflow.Runner
	Agents    *agents.Manager
	Fleet     *nodes.Fleet
	Checks    *checks.Runner
	Log       *slog.Logger
	// RequireVacant refuses while other work uses a worktree as its directory.
	RequireVacant func(ctx context.Context, tx *store.Tx, id string) error
	// Observe is told how each piece of work has left a queue.
	Observe func(api.LandingState)
}

// Queues are those of all branches. [Queues.OnTransition] must follow the workflows' hook on the job queue.
type Queues struct {
	Config
	changed notify.Signal
}

// entry is a piece of work in a queue. Its JSON form is stored.
type entry struct {
	seq int64

	Kind Kind   `json:"kind"`
	Node string `json:"node"`
	nodeproto.Candidate
	Recipe  *projects.Recipe `json:"recipe"`
	Profile string           `json:"profile,omitempty"`
	// Landed is set from when the branch has the work until its worktree is cleaned.
	Landed *api.Landing `json:"landed,omitempty"`
}

func (e entry) id() string { return e.Workspace.ID }

// queueOf names the queue of a worktree's target. Neither a node's name nor a branch's has a space.
func queueOf(node string, workspace nodeproto.Workspace) string {
	return node + " " + workspace.Target + " " + workspace.Checkout
}

func nodeOf(queue string) string {
	node, _, _ := strings.Cut(queue, " ")
	return node
}

func fromRows(rows []db.Landing, err error) ([]entry, error) {
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i].seq = row.Seq
		err = errors.Join(err, json.Unmarshal([]byte(row.Detail), &entries[i]))
	}
	return entries, err
}

// Enqueue puts work that has ended at the end of its target's queue. The work's Recipe, Land and Target must be set.
func (q *Queues) Enqueue(ctx context.Context, tx *store.Tx, work *Work, actor string) error {
	if err := q.insert(ctx, tx, work, actor); err != nil {
		return err
	}
	work.Merged = nil
	return q.show(ctx, tx, work, &api.Landing{State: api.LandingQueued, Branch: work.Place.Target})
}

func (q *Queues) insert(ctx context.Context, tx *store.Tx, work *Work, actor string) error {
	message, err := work.commitMessage(ctx)
	if err != nil {
		return err
	}
	detail, err := json.Marshal(entry{Kind: work.Kind, Node: work.Node, Recipe: work.Recipe, Profile: work.Profile, Candidate: nodeproto.Candidate{
		Workspace: work.Place, Message: message, NoSquash: work.Land.NoSquash, Protect: work.Recipe.Protect, Furnishings: work.Recipe.Furnishings,
	}})
	if err != nil {
		return err
	}
	if err := db.New(tx).InsertLanding(ctx, db.InsertLandingParams{WorkID: work.ID, Queue: queueOf(work.Node, work.Place), Detail: string(detail)}); err != nil {
		return err
	}
	tx.AfterCommit(q.changed.Notify)
	return work.record(ctx, tx, audit.Entry{Kind: "landing.queue", Actor: actor}, nil)
}

// Withdraw keeps work from landing, and ends any check that it is part of.
func (q *Queues) Withdraw(ctx context.Context, tx *store.Tx, work *Work, actor string) error {
	if work.Landing == nil || work.Landing.State == api.LandingLanded {
		return nil
	}
	if work.IsLanding() {
		progress, err := loadProgress(ctx, tx, queueOf(work.Node, work.Place))
		if err != nil {
			return err
		}
		if work.Merged != nil || progress.Sealed && progress.Members[work.ID] != 0 && !progress.Blocked {
			return api.Errorf(api.CodeInvalidState, "%s has passed, and is landing at this moment; revert its commit if you do not want it", work.ID)
		}
		if err := db.New(tx).DeleteLanding(ctx, work.ID); err != nil {
			return err
		}
		tx.AfterCommit(q.changed.Notify)
	}
	if err := work.record(ctx, tx, audit.Entry{Kind: "landing.withdraw", Actor: actor}, nil); err != nil {
		return err
	}
	work.Land = nil
	return q.show(ctx, tx, work, &api.Landing{State: api.LandingFailed, Branch: work.Landing.Branch, Code: api.CodeJobCanceled, Message: "it was withdrawn"})
}

// show saves the work with its new landing, and tells those who follow it.
func (q *Queues) show(ctx context.Context, tx *store.Tx, work *Work, landing *api.Landing) error {
	work.Landing = landing
	if err := work.save(ctx); err != nil {
		return err
	}
	return q.publish(ctx, tx, work)
}

func (q *Queues) publish(ctx context.Context, tx *store.Tx, work *Work) error {
	if work.Landing == nil {
		return nil
	}
	return q.Events.Publish(ctx, tx, events.Event{Type: api.EventLandingState, Subject: work.ID, Audience: work.audience, Data: work.Landing})
}

// OnTransition queues the work that was to land once it had succeeded.
func (q *Queues) OnTransition(ctx context.Context, tx *store.Tx, t jobs.Transition) error {
	job := t.After
	switch {
	case t.Trigger == jobs.Submit:
		return nil
	case job.Workflow != "":
		return q.followStep(ctx, tx, t)
	case job.Landing == t.Before.Landing || job.Landing == nil:
		return nil
	}
	// The job has changed its own landing, since a hook may not.
	work := q.ofJob(tx, job)
	if work.IsLanding() {
		if err := q.insert(ctx, tx, work, ""); err != nil {
			return err
		}
	}
	return q.publish(ctx, tx, work)
}

// followStep keeps a run's check and landing in step with its jobs. Those of a run that has succeeded are repairs and follow-ups.
func (q *Queues) followStep(ctx context.Context, tx *store.Tx, t jobs.Transition) error {
	job, turned := t.After, t.Before.State.Ended() != t.After.State.Ended()
	if job.Recipe != nil && job.Recipe.OfStep {
		job.Check = nil
	}
	if !turned && job.Check == nil {
		return nil
	}
	run, err := workflow.Get(ctx, tx, job.Workflow)
	if err != nil || run.IsLanding() || job.Check == nil && run.Land == nil {
		return err
	}
	work, progress, landing := q.ofRun(tx, run), run.Progress(), run.Landing
	if run.State == api.WorkflowSucceeded {
		progress = job.Progress()
	}
	if turned {
		landing = progress.Landing(run.Landing, run.Land, run.Place.Target)
	}
	if job.Check != nil {
		work.Check = job.Check
	}
	if landing != nil && landing.State.InQueue() {
		return q.Enqueue(ctx, tx, work, "")
	}
	return q.show(ctx, tx, work, landing)
}

// Holds reports whether the work with an ID is in a queue.
func Holds(ctx context.Context, tx *store.Tx, id string) (bool, error) {
	_, err := db.New(tx).GetLanding(ctx, id)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Count is how much work all the queues have.
func Count(ctx context.Context, tx *store.Tx) (int64, error) { return db.New(tx).CountLandings(ctx) }

// List returns the work in all the queues, oldest first.
func (q *Queues) List(ctx context.Context, tx *store.Tx) ([]api.QueuedWork, error) {
	entries, err := fromRows(db.New(tx).ListLandings(ctx))
	queued := []api.QueuedWork{}
	for _, e := range entries {
		work, err := q.Load(ctx, tx, e.Kind, e.id())
		if err != nil {
			return nil, err
		}
		queued = append(queued, api.QueuedWork{ID: work.ID, Name: work.Name, Node: work.Node, Checkout: work.Place.UserCheckout(), Landing: *work.Landing})
	}
	return queued, err
}

// RequireIdle is a [nodes.Veto] for a node on which work is landing.
func RequireIdle(ctx context.Context, tx *store.Tx, node string) error {
	entries, err := fromRows(db.New(tx).ListLandings(ctx))
	for _, e := range entries {
		if e.Node == node {
			return api.Errorf(api.CodeNodeBusy, "%s is landing on the node %s; wait for it, or withdraw it", e.id(), node)
		}
	}
	return err
}
