package landing

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing/internal/db"
)

// fault is why work cannot land.
type fault struct {
	*api.Error
	// tip is set if the agent could mend that, once it has this commit. Report tells it more.
	tip, report string
}

// turnAwayAll is for a fault that is no one layer's. Before there is a stack it holds for the whole queue.
func (s *step) turnAwayAll(ctx context.Context, why *api.Error) error {
	affected := s.entries
	if s.Stack != nil {
		affected = s.members()
	}
	s.dropStack()
	return s.write(ctx, s.turnAway(affected, fault{Error: why}))
}

// turnAway returns a write that takes entries out of the queue, each to its agent if that could help.
func (s *step) turnAway(entries []entry, why fault) store.Func {
	return s.each(entries, func(ctx context.Context, tx *store.Tx, e entry, work *Work) error {
		if err := db.New(tx).DeleteLanding(ctx, e.id()); err != nil {
			return err
		}
		if e.Landed != nil {
			return s.show(ctx, tx, work, e.Landed)
		}
		landing := &api.Landing{State: api.LandingFailed, Branch: work.Place.Target, Code: why.Code, Message: why.Message}
		if why.tip != "" {
			hindrance, err := s.hindrance(ctx, tx, work)
			if err != nil {
				return err
			}
			if landing.Message += hindrance; hindrance == "" {
				landing.State = api.LandingRepairing
			}
		}
		tx.AfterCommit(func() { s.Observe(landing.State) })
		if err := work.record(ctx, tx, audit.Entry{Kind: "landing.reject"}, map[string]any{"code": why.Code, "state": landing.State}); err != nil {
			return err
		}
		if err := s.show(ctx, tx, work, landing); err != nil || landing.State != api.LandingRepairing {
			return err
		}
		return s.repair(ctx, tx, work, why)
	})
}

// hindrance ends the sentence that says why work stays out, if its agent cannot be asked to mend it.
func (s *step) hindrance(ctx context.Context, tx *store.Tx, work *Work) (string, error) {
	if work.JobID == "" {
		return "; fix that in its worktree, then land it again", nil
	}
	job, err := jobs.Get(ctx, tx, work.JobID)
	if job.Recipe == nil {
		job.Recipe = work.Recipe
	}
	switch {
	case err != nil:
		return "", err
	case !job.Allows(jobs.Repair) || job.State.Live() || job.Omitted != "":
		return "; " + job.ID + " cannot continue, so fix that in its worktree", nil
	case !job.HasRepairsLeft():
		return fmt.Sprintf("; no repair is left (%d used), so send %s a follow-up, or fix that in its worktree", job.RepairsUsed, job.ID), nil
	}
	return "", nil
}

func (s *step) repair(ctx context.Context, tx *store.Tx, work *Work, why fault) error {
	job, err := jobs.Get(ctx, tx, work.JobID)
	if err != nil {
		return err
	}
	job.Recipe, job.Place.Target = work.Recipe, work.Place.Target
	prompt := fmt.Sprintf("Your work could not land on %[1]s: %[2]s.\n\nThe newest commits of %[1]s have been merged into your working directory. "+
		"Edit the files, and leave the merge uncommitted: it is committed for you.\n\n%[3]s", work.Place.Target, why.Message, why.report)
	_, err = s.Jobs.Repair(ctx, tx, job, prompt, why.tip)
	return err
}
