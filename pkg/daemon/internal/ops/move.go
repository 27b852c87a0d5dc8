package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// move takes a job to another node. The zero value leaves the job where it is.
type move struct {
	*Ops
	// seen is the job as the move was planned for it. From is nil if its workspace is to stay behind.
	seen     jobs.Job
	from, to *nodes.Node
	place    nodeproto.Workspace
	warnings []string
}

// planMove brings the job's commits to this machine, and changes nothing else.
func (o *Ops) planMove(ctx context.Context, ref string, asked api.RetryJob) (move, error) {
	name, caller := strings.TrimSpace(asked.Node), auth.Caller(ctx)
	if name == "" {
		return move{}, nil
	}
	job, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return findJob(ctx, tx, caller, ref, mayRun)
	})
	if err != nil || job.Node == name {
		return move{}, err
	}
	m := move{Ops: o, seen: job}
	if m.to, err = o.deps.Fleet.Reach(name); err != nil {
		return m, err
	}
	profile, err := o.deps.Profiles.Get(cmp.Or(strings.TrimSpace(asked.Profile), job.Profile))
	if err := cmp.Or(caller.RequireNode(name), o.checkMovable(job), err); err != nil {
		return m, err
	}
	if err := o.checkNode(ctx, m.to, profile, false); err != nil {
		return m, err
	}
	if m.place, err = o.rehome(ctx, m.to, job.Place); err != nil {
		return m, err
	}
	m.place.Moves++
	err = m.takeWork(ctx)
	return m, err
}

func (o *Ops) checkMovable(job jobs.Job) error {
	isOurs := job.Place.Kind == nodeproto.Worktree && (job.Node == api.LocalNode || job.Place.IsMirrored())
	var why string
	switch {
	case !job.Kind().IsAgent():
		why = "only an agent job runs on a node"
	case job.Workflow != "":
		why = "it is a step of " + job.Workflow + ", whose steps share their work"
	case !isOurs && job.Place.Kind != nodeproto.Private:
		why = fmt.Sprintf("it works in %s on %s, which cannot go with it; submit it again", cmp.Or(job.Place.Checkout, job.Place.Dir), job.Node)
	case job.TakeOver != nil || job.IsLanding() || job.Cleaned != nil:
		why = "it is taken over, is landing or has been cleaned"
	case job.State.Live() && !o.deps.Fleet.Link(job.Node).IsDown():
		why = "it is at work; pause it, or wait for it"
	default:
		return nil
	}
	return api.Errorf(api.CodeInvalidState, "%s cannot move, as %s", job.ID, why).WithParam("node")
}

// rehome is [nodes.Fleet.Rehome] for a place that may not yet have been checked for another machine.
func (o *Ops) rehome(ctx context.Context, node *nodes.Node, place nodeproto.Workspace) (nodeproto.Workspace, error) {
	if place.Kind == nodeproto.Worktree && !place.IsMirrored() && !node.IsLocal() {
		request := nodeproto.ResolveRequest{ID: place.ID, Place: api.Place{Workspace: place.Checkout, Worktree: true, Base: place.Base}}
		if _, err := o.resolveHere(ctx, request, true); err != nil {
			return place, err
		}
	}
	return o.deps.Fleet.Rehome(ctx, node, place)
}

// takeWork has the new worktree start from all that the old one has, if that can be reached.
func (m *move) takeWork(ctx context.Context) error {
	job := m.seen
	from, unreachable := m.deps.Fleet.Reach(job.Node)
	if job.Fence == 0 {
		return nil
	}
	if unreachable != nil || job.Place.Kind == nodeproto.Private {
		m.warnings = []string{fmt.Sprintf("what it did on %s stays there, in %s; see: firefly orphan list", job.Node, job.Place.Dir)}
		return nil //nolint:nilerr // the job starts again without
	}
	committed, err := from.Helper.CommitWorkspace(ctx, job.CommitRequest())
	if api.HasCode(err, api.CodeWorkspaceMissing) { // no attempt got as far as a worktree
		return nil
	} else if err != nil {
		return err
	}
	m.from, m.warnings = from, committed.Warnings
	m.place.Start, m.place.AgentsBase = committed.Head, m.place.AgentsBase || committed.Head != m.place.Base
	return from.Helper.BringHome(ctx, job.Place, committed.Head)
}

// apply gives up the attempt of a job whose node is lost. That worker is ended once the node is back.
func (m move) apply(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (_ jobs.Job, err error) {
	if m.to == nil {
		return job, nil
	}
	if job.ID != m.seen.ID || job.Fence != m.seen.Fence || job.Place != m.seen.Place {
		return job, api.Errorf(api.CodeInvalidState, "%s has gone on meanwhile; try again", job.ID)
	}
	if err := cmp.Or(m.checkMovable(job), m.checkPlace(ctx, tx, m.to.Name, m.place), RequireNoGuest(ctx, tx, job.ID), agentwork.ForgetSetup(ctx, tx, job.ID)); err != nil {
		return job, err
	}
	if job.State.Live() {
		if job, err = m.deps.Queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: jobs.ErrLost("its node was lost")}); err != nil {
			return job, err
		}
	}
	tx.AfterCommit(m.deps.Scheduler.Wake)
	return m.deps.Queue.Move(ctx, tx, job, m.to.Name, m.place, actor, m.warnings)
}

// vacate removes the old worktree. If that fails, the worktree is listed as an orphan.
func (m move) vacate(ctx context.Context) error {
	if m.from == nil {
		return nil
	}
	// The commit's warnings name what it has left out.
	removed, _ := m.from.Helper.CleanWorkspace(ctx, nodeproto.CleanRequest{Workspace: m.seen.Place, Force: true, LeftBehind: true})
	if len(m.warnings) == 0 || removed.Saved == "" || removed.Saved == m.place.Start {
		return nil
	}
	warning := fmt.Sprintf("what was left out is saved as commit %s in %s on %s", removed.Saved, removed.SavedIn, m.from.Name)
	return m.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		job, err := jobs.Get(ctx, tx, m.seen.ID)
		if err == nil {
			_, err = jobs.Edit(ctx, tx, job, func(d *jobs.Detail) { d.Warn(warning) })
		}
		return err
	})
}
