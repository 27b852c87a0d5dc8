package ops

import (
	"cmp"
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// hold is [Ops.locate] for a change that no agent may run beside. Until release is
// called, [Ops.checkPlace] keeps all work out of the place.
func (o *Ops) hold(ctx context.Context, find placeFinder, ref string) (at place, helper *nodeproto.Client, release func(), err error) {
	if at, helper, err = o.locate(ctx, find, ref); err != nil {
		return at, nil, nil, err
	}
	if release, err = o.finishing.Lock(ctx, at.workspace.ID); err != nil {
		return at, nil, nil, err
	}
	// The writer looks again, since only it sees work that came before the lock and is yet to commit.
	caller := auth.Caller(ctx)
	err = o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if at, err = find(ctx, tx, caller, at.workspace.ID); err != nil {
			return err
		}
		return cmp.Or(requireNotLanding(ctx, tx, at.workspace.ID), RequireNoGuest(ctx, tx, at.workspace.ID))
	})
	if err != nil {
		release()
	}
	return at, helper, release, err
}

func requireNotLanding(ctx context.Context, tx *store.Tx, id string) error {
	held, err := landing.Holds(ctx, tx, id)
	if held {
		return api.Errorf(api.CodeInvalidState, "%s is landing; wait for that, or take it out of the queue with `land --withdraw`", id)
	}
	return err
}

// RequireNoGuest refuses a worktree or private folder that other unfinished work has been
// given as its directory.
func RequireNoGuest(ctx context.Context, tx *store.Tx, id string) error {
	held, err := jobs.TakenOver(ctx, tx)
	if err != nil {
		return err
	}
	for _, job := range held {
		if job.Place.ID == id || job.Place.LiesIn(id) {
			return api.Errorf(api.CodeInvalidState, "%s is taken over; leave its CLI first, or run: firefly job attach --end %[1]s", job.ID)
		}
	}
	var places []nodeproto.Workspace
	unfinished, err := jobs.UnfinishedWithPlace(ctx, tx)
	if err != nil {
		return err
	}
	for _, job := range unfinished {
		places = append(places, job.Place)
	}
	runs, err := workflow.UnderWay(ctx, tx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		places = append(places, run.Place)
	}
	live, err := agents.Live(ctx, tx, "")
	for _, agent := range live {
		places = append(places, agent.Place)
	}
	for _, guest := range places {
		if guest.LiesIn(id) {
			return api.Errorf(api.CodeInvalidState, "%s works in the workspace of %s, and has not ended; wait for it, or end it first", guest.ID, id)
		}
	}
	return err
}

// checkPlace refuses to start work in a workspace, or on a node, that is being changed on
// the strength of its having none. Call it in the transaction that starts the work.
func (o *Ops) checkPlace(ctx context.Context, tx *store.Tx, node string, workspace nodeproto.Workspace) error {
	for _, id := range append(workspace.Folders(), workspace.ID) {
		if o.finishing.Held(id) {
			return api.Errorf(api.CodeInvalidState, "the workspace of %s is being merged or cleaned; wait for that, then try again", id)
		}
		if !strings.Contains(id, "_") { // which every ID has
			continue
		}
		if err := requireNotLanding(ctx, tx, id); err != nil {
			return err
		}
	}
	return o.deps.Fleet.Admit(ctx, tx, node)
}

// checkRevival is [Ops.checkPlace] for work that had ended.
func (o *Ops) checkRevival(ctx context.Context, tx *store.Tx, node string, workspace nodeproto.Workspace, fate api.Fate) error {
	if fate.Cleaned != nil {
		return api.Errorf(api.CodeInvalidState, "the workspace of %s has been cleaned, so the work cannot go on; submit it again", workspace.ID)
	}
	return o.checkPlace(ctx, tx, node, workspace)
}

// reviveJob checks a job that has been set going again, whose new work is not merged.
func (o *Ops) reviveJob(ctx context.Context, tx *store.Tx, job jobs.Job) (jobs.Job, error) {
	fate := job.Fate
	if job.Workflow != "" {
		run, err := workflow.Get(ctx, tx, job.Workflow)
		if err != nil {
			return job, err
		}
		if err := workflow.RequireFork(ctx, tx, run, job); err != nil {
			return job, err
		}
		fate = run.Fate
	}
	if err := o.checkRevival(ctx, tx, job.Node, job.Place, fate); err != nil || job.Merged == nil {
		return job, err
	}
	return jobs.Edit(ctx, tx, job, func(d *jobs.Detail) { d.Merged = nil })
}
