package landing

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Nothing tells when the user has moved a file out of the way, so a landing that waits looks again, ever less often.
const firstLook, rarestLook = 250 * time.Millisecond, 15 * time.Second

// seal settles which commits are to land.
func (s *step) seal(ctx context.Context, members []entry, layers int) error {
	for _, e := range members[layers:] {
		delete(s.Members, e.id())
	}
	s.Stack.Layers = s.Stack.Layers[:layers]
	sealed, err := s.node.Helper.Seal(ctx, *s.Stack)
	if err != nil {
		return err
	}
	s.Stack, s.Sealed = &sealed, true
	return s.write(ctx)
}

// advance moves the branch, or finds that it has moved.
func (s *step) advance(ctx context.Context, changed <-chan struct{}) error {
	members := s.members()
	advanced, err := s.node.Helper.Advance(ctx, nodeproto.AdvanceRequest{Stack: *s.Stack, LookOnly: s.isStale() || s.Blocked})
	if err != nil {
		return err
	}
	if s.Blocked = advanced.Blocked != ""; advanced.Ready && !s.isStale() {
		return s.write(ctx, s.mark(members, api.LandingQueued, ""))
	}
	if s.Blocked && !s.isStale() {
		if err := s.write(ctx, s.mark(members, api.LandingWaiting, advanced.Blocked)); err != nil {
			return err
		}
		pause := min(max(*s.waited/4, firstLook), rarestLook)
		*s.waited += pause
		select {
		case <-time.After(pause):
		case <-changed:
		case <-ctx.Done():
		}
		return nil
	}
	stack := *s.Stack
	*s.waited = 0
	if s.dropStack(); !advanced.Landed {
		return s.write(ctx, s.mark(members, api.LandingQueued, ""))
	}
	return s.write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, layer := range stack.Layers {
			if err := s.recordLanded(ctx, tx, stack, layer); err != nil {
				return err
			}
		}
		return nil
	})
}

// recordLanded is also for work that was withdrawn too late.
func (s *step) recordLanded(ctx context.Context, tx *store.Tx, stack nodeproto.Stack, layer nodeproto.Layer) error {
	work, err := s.Load(ctx, tx, s.Kinds[layer.Workspace.ID], layer.Workspace.ID)
	if err != nil {
		return err
	}
	landing := &api.Landing{State: api.LandingLanded, Branch: work.Place.Target, Commit: layer.Commit}
	notes := layer.Warnings
	if layer.Commit == stack.Tip {
		notes = []string{work.Place.Target + " had its changes already"}
	} else if work.Recipe != nil && !work.Recipe.HasCheck() {
		notes = append([]string{"it has no check, so nothing was tested"}, notes...)
	}
	landing.Message = strings.Join(notes, "\n")
	work.Merged = &api.Merged{At: tx.Now, Into: landing.Branch, Commit: layer.Commit}
	detail := map[string]any{"commit": layer.Commit, "from": stack.Tip, "to": stack.Layers[len(stack.Layers)-1].Commit}
	if err := work.record(ctx, tx, audit.Entry{Kind: "landing.land"}, detail); err != nil {
		return err
	}
	tx.AfterCommit(func() { s.Observe(api.LandingLanded) })
	present, err := fromRows(db.New(tx).ListQueue(ctx, s.queue))
	at := slices.IndexFunc(present, func(e entry) bool { return e.id() == work.ID })
	if err != nil || at < 0 {
		return errors.Join(err, s.show(ctx, tx, work, landing))
	}
	present[at].Landed = landing
	stored, err := json.Marshal(present[at])
	return errors.Join(err, work.save(ctx), db.New(tx).UpdateLanding(ctx, db.UpdateLandingParams{Seq: present[at].seq, Detail: string(stored)}))
}

// clean removes the worktree of the first work that has landed, unless that would lose something. The work then leaves the queue.
func (s *step) clean(ctx context.Context) error {
	landed := s.entries[slices.IndexFunc(s.entries, func(e entry) bool { return e.Landed != nil })]
	var removed api.CleanReport
	kept := s.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return s.RequireVacant(ctx, tx, landed.id()) })
	if kept == nil {
		removed, kept = s.node.Helper.CleanWorkspace(ctx, nodeproto.CleanRequest{Workspace: landed.Workspace})
	}
	if kept != nil && (scheduler.Refusal(kept) == nil || ctx.Err() != nil) {
		return kept
	}
	return s.Store.Write(ctx, s.each([]entry{landed}, func(ctx context.Context, tx *store.Tx, e entry, work *Work) (err error) {
		landing := *e.Landed
		if kept != nil {
			landing.Message = strings.TrimSpace(landing.Message + "\nits worktree is kept: " + kept.Error())
		} else {
			work.Cleaned = &api.Cleaned{At: tx.Now}
			err = work.record(ctx, tx, audit.Entry{Kind: "workspace.clean"}, map[string]any{"branch": removed.Branch, "force": false})
		}
		return errors.Join(err, db.New(tx).DeleteLanding(ctx, e.id()), s.show(ctx, tx, work, &landing))
	}))
}
