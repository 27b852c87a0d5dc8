package schedules

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

// OnEvent keeps each start's state in step with its work.
func (t *Timetable) OnEvent(ctx context.Context, tx *store.Tx, event events.Event) error {
	switch data := event.Data.(type) {
	case api.JobChange:
		if data.From.Ended() == data.State.Ended() {
			return nil
		}
	case api.WorkflowChange:
		if data.From == data.State {
			return nil
		}
	case *api.Landing:
	default:
		return nil
	}
	return t.follow(ctx, tx, event.Subject)
}

func (t *Timetable) follow(ctx context.Context, tx *store.Tx, workID string) error {
	start, err := db.New(tx).GetStartOfWork(ctx, workID)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	state, message, err := outcomeOf(ctx, tx, workID)
	if err != nil || string(state) == start.State {
		return err
	}
	s, err := Get(ctx, tx, start.ScheduleID)
	if err := cmp.Or(err, db.New(tx).UpdateStart(ctx, db.UpdateStartParams{Seq: start.Seq, State: string(state), Message: message})); err != nil {
		return err
	}
	var entry audit.Entry
	was := s.State
	if t.count(tx, &s, state, workID+" "+message); s.State != was {
		entry.Kind = "schedule.pause"
	}
	_, err = t.commit(ctx, tx, s, entry)
	return err
}

// outcomeOf words a failure by its code alone, since the work's own error may quote what is later pruned.
func outcomeOf(ctx context.Context, tx *store.Tx, id string) (_ api.StartState, message string, _ error) {
	var progress jobs.Progress
	var landing *api.Landing
	if job, err := jobs.Get(ctx, tx, id); err == nil {
		progress, landing = job.Progress(), job.Landing
	} else if run, err := workflow.Get(ctx, tx, id); err == nil {
		progress, landing = run.Progress(), run.Landing
	} else {
		return "", "", err
	}
	var code api.Code
	switch {
	case !progress.Ended:
		return api.StartRunning, "", nil
	case progress.Failure != nil:
		code, message = progress.Failure.Code, "failed"
	case landing == nil || landing.State == api.LandingLanded || landing.State == api.LandingReview:
		return api.StartSucceeded, "", nil
	case landing.State != api.LandingFailed:
		return api.StartRunning, "", nil
	case landing.Code == api.CodeNothingToLand: // a night with nothing to do
		return api.StartSucceeded, "changed nothing", nil
	default:
		code, message = landing.Code, "did not land"
	}
	if code == api.CodeJobCanceled {
		return api.StartCanceled, "", nil
	}
	return api.StartFailed, fmt.Sprintf("%s (%s)", message, code), nil
}
