package schedules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// maxFailures is how many starts may fail in a row before a schedule stops spending on more.
const maxFailures = 3

// Run starts work as it comes due, until ctx ends. Each start has its own goroutine, so that a node which is away holds up no other.
func (t *Timetable) Run(ctx context.Context) error {
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	var starts sync.WaitGroup
	defer starts.Wait()
	defer alarm.close()
	starts.Go(func() { alarm.ring(t.changed.Notify) })
	busy, done := map[string]bool{}, make(chan string)
	var backoff retry.Backoff
	for {
		changed := t.changed.Next()
		due, err := store.Get(ctx, t.Store, func(ctx context.Context, tx *store.Tx) ([]db.ListDueTimesRow, error) {
			return db.New(tx).ListDueTimes(ctx)
		})
		var next time.Time
		for _, row := range slices.DeleteFunc(due, func(row db.ListDueTimesRow) bool { return busy[row.ID] }) {
			if at := store.Time(row.DueAt); at.After(time.Now()) {
				next = at
				break
			}
			busy[row.ID] = true
			starts.Go(func() {
				// It fails only once ctx has ended.
				_ = retry.Persist(ctx, t.Log.With("schedule", row.ID), "start scheduled work", func() error { return t.StartDue(ctx, row.ID, time.Now()) })
				select {
				case done <- row.ID:
				case <-ctx.Done():
				}
			})
		}
		select {
		case <-changed:
		case id := <-done:
			delete(busy, id)
		case <-backoff.After(ctx, t.Log, "look for schedules that are due", errors.Join(err, alarm.set(next))):
		case <-ctx.Done():
			return nil
		}
	}
}

// StartDue deals with the latest of a schedule's times up to now, if one is left. After an error it may be called again.
func (t *Timetable) StartDue(ctx context.Context, id string, now time.Time) error {
	s, err := store.Get(ctx, t.Store, func(ctx context.Context, tx *store.Tx) (Schedule, error) { return Get(ctx, tx, id) })
	if api.HasCode(err, api.CodeNotFound) || err == nil && (s.DueAt.IsZero() || s.DueAt.After(now)) {
		return nil
	} else if err != nil {
		return err
	}
	times, err := parseTimes(s.Timing)
	start := api.ScheduleStart{State: api.StartRunning}
	start.DueAt, start.Missed = times.latest(s.DueAt, now)
	// settle does nothing for a schedule that has been changed meanwhile, which is then looked at again.
	settle := func(admit Admission) error {
		return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			current, err := Get(ctx, tx, id)
			if api.HasCode(err, api.CodeNotFound) || err == nil && !current.UpdatedAt.Equal(s.UpdatedAt) {
				return nil
			} else if err != nil {
				return err
			}
			current.Served = start.DueAt
			current.activate(now)
			_, err = t.start(ctx, tx, current, start, admit, "")
			return err
		})
	}
	var admit Admission
	if err == nil {
		admit, err = t.draft(ctx, s)
	}
	if err == nil {
		err = settle(admit)
	}
	if refusal := scheduler.Refusal(err); refusal != nil && ctx.Err() == nil {
		start.State, start.Message = api.StartFailed, refusal.Message
		return settle(nil)
	}
	return err
}

// StartNow starts a schedule's work for a person, under its creator's authority.
func (t *Timetable) StartNow(ctx context.Context, s Schedule, actor string) (api.ScheduleStart, error) {
	admit, err := t.draft(ctx, s)
	if err != nil {
		return api.ScheduleStart{}, err
	}
	return store.Change(ctx, t.Store, func(ctx context.Context, tx *store.Tx) (start api.ScheduleStart, _ error) {
		s, err := Get(ctx, tx, s.ID)
		if err != nil {
			return start, err
		}
		if s.State == api.ScheduleEnded {
			s.Failures, s.Error = 0, nil
		}
		if start, err = t.start(ctx, tx, s, api.ScheduleStart{State: api.StartRunning}, admit, actor); start.State == api.StartSkipped {
			return start, api.Errorf(api.CodeInvalidState, "%s; wait for it, or cancel it", start.Message)
		}
		return start, err
	})
}

func (t *Timetable) draft(ctx context.Context, s Schedule) (Admission, error) {
	creator, err := store.Get(ctx, t.Store, func(ctx context.Context, tx *store.Tx) (auth.Principal, error) {
		return auth.Current(ctx, tx, s.Creator)
	})
	if err != nil {
		return nil, err
	}
	return t.Draft(auth.WithPrincipal(ctx, creator), s.Work)
}

// start admits the work, unless the start has failed already or earlier work has not ended, and records what came of that.
func (t *Timetable) start(ctx context.Context, tx *store.Tx, s Schedule, start api.ScheduleStart, admit Admission, actor string) (_ api.ScheduleStart, err error) {
	queries := db.New(tx)
	switch running, err := queries.ListRunningWork(ctx, s.ID); {
	case err != nil:
		return start, err
	case len(running) > 0:
		start.State, start.Message = api.StartSkipped, running[0]+" has not ended"
	case admit != nil:
		if start.WorkID, err = admit(ctx, tx); err != nil {
			return start, err
		}
	}
	start.At = tx.Now
	err = queries.InsertStart(ctx, db.InsertStartParams{
		ScheduleID: s.ID, DueAt: store.Stamp(start.DueAt), At: store.Stamp(start.At), State: string(start.State),
		WorkID: start.WorkID, Missed: int64(start.Missed), Message: start.Message,
	})
	if err := cmp.Or(err, queries.TrimStarts(ctx, s.ID)); err != nil {
		return start, err
	}
	if t.count(tx, &s, start.State, start.Message); s.State == api.ScheduleEnded && start.WorkID == "" {
		s.Error = api.Errorf(api.CodeScheduleFailing, "its work was not started: %s", start.Message)
	}
	detail := map[string]any{"schedule": s.ID, "due_at": start.DueAt, "state": start.State, "work": start.WorkID, "missed": start.Missed}
	if _, err = t.commit(ctx, tx, s, audit.Entry{Kind: "schedule.start", Actor: actor, Detail: detail}); err != nil || start.WorkID == "" {
		return start, err
	}
	return start, t.follow(ctx, tx, start.WorkID) // a run whose every step is skipped has ended already
}

// count pauses a schedule whose work keeps failing.
func (t *Timetable) count(tx *store.Tx, s *Schedule, state api.StartState, message string) {
	switch state {
	case api.StartRunning:
		return
	case api.StartSucceeded:
		s.Failures = 0
	case api.StartFailed:
		if s.Failures++; s.Failures >= maxFailures && s.State == api.ScheduleActive {
			s.State, s.DueAt = api.SchedulePaused, time.Time{}
			s.Error = api.Errorf(api.CodeScheduleFailing, "it has failed %d times in a row, and is paused; the last failure was: %s", s.Failures, message)
		}
	case api.StartCanceled, api.StartSkipped:
	}
	tx.AfterCommit(func() { t.Observe(state) })
}
