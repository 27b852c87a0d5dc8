package schedules

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Config is what a timetable works with.
type Config struct {
	Store  *store.Store
	Events *events.Log
	Limits func() config.Limits
	Log    *slog.Logger
	// Draft checks work as the caller in the context would have it checked now, and changes nothing.
	Draft func(context.Context, Work) (Admission, error)
	// Observe is told what has come of each start.
	Observe func(api.StartState)
}

// Admission starts work that has been drafted, and returns its ID.
type Admission func(context.Context, *store.Tx) (string, error)

// Timetable changes schedules. Reading them needs only a transaction. [Timetable.OnEvent] must be a hook of the event log.
type Timetable struct {
	Config
	changed notify.Signal
}

// CheckTiming returns a timing as it is stored, or refuses one that will never be due.
func CheckTiming(timing api.Timing, now time.Time) (api.Timing, error) {
	timing = api.Timing{At: store.Time(store.Stamp(timing.At)), Cron: strings.Join(strings.Fields(timing.Cron), " "), TimeZone: strings.TrimSpace(timing.TimeZone)}
	t, err := parseTimes(timing)
	switch {
	case err != nil || !t.after(now).IsZero():
		return timing, err
	case timing.Cron != "":
		return timing, api.Errorf(api.CodeInvalidRequest, "%q names a day that never comes; check its day and its month", timing.Cron).WithParam("cron")
	}
	return timing, api.Errorf(api.CodeInvalidRequest, "%s has passed; give a time that is yet to come", timing.At.In(t.zone).Format(time.RFC3339)).WithParam("at")
}

// Create stores a schedule whose timing and work have been checked, in place of its creator's of the same name.
func (t *Timetable) Create(ctx context.Context, tx *store.Tx, creator auth.Principal, name string, timing api.Timing, work Work, warnings []string) (Schedule, error) {
	s := Schedule{ID: ids.New(idKind), Name: ids.Plain(name), detail: detail{CreatedAt: tx.Now}}
	same, err := db.New(tx).FindByName(ctx, db.FindByNameParams{Name: s.Name, Principal: creator.ID})
	if err == nil && len(same) > 0 {
		s, err = fromRow(same[0], nil)
	} else if err == nil {
		err = t.checkRoom(ctx, tx)
	}
	if err != nil {
		return s, err
	}
	// A time that has come under the same timing is still owed.
	owed := s.State == api.ScheduleActive && s.Cron == timing.Cron && s.TimeZone == timing.TimeZone && s.At.Equal(timing.At)
	s.Timing, s.Work, s.Creator, s.Warnings, s.Failures, s.Error = timing, work, creator, warnings, 0, nil
	if !owed {
		s.activate(tx.Now)
	}
	return t.commit(ctx, tx, s, audit.Entry{Kind: "schedule.create", Actor: creator.ID})
}

func (t *Timetable) checkRoom(ctx context.Context, tx *store.Tx) error {
	counts, err := Count(ctx, tx)
	if limit := t.Limits().Schedules; counts[api.ScheduleActive]+counts[api.SchedulePaused] >= int64(limit) {
		return api.Errorf(api.CodeLimitExceeded, "there are %d schedules, which is the limit; remove one, or raise limits.schedules", limit)
	}
	return err
}

// activate moves a schedule on to its first time after now. One that is for once, and has not been served, is due even if that has passed.
func (s *Schedule) activate(now time.Time) {
	t, _ := parseTimes(s.Timing) // it was checked when the schedule was made
	if s.State, s.DueAt = api.ScheduleActive, t.after(s.Served); s.Cron != "" && now.After(s.Served) {
		s.DueAt = t.after(now)
	}
	if s.DueAt.IsZero() {
		s.State = api.ScheduleEnded
	}
}

// Pause keeps a schedule from starting work. Like Resume, it changes nothing if that has been asked already.
func (t *Timetable) Pause(ctx context.Context, tx *store.Tx, s Schedule, actor string) (Schedule, error) {
	if s.State != api.ScheduleActive {
		return s, s.requireUnended("pause")
	}
	s.State, s.DueAt = api.SchedulePaused, time.Time{}
	return t.commit(ctx, tx, s, audit.Entry{Kind: "schedule.pause", Actor: actor})
}

// Resume has a schedule go on from its next time.
func (t *Timetable) Resume(ctx context.Context, tx *store.Tx, s Schedule, actor string) (Schedule, error) {
	if s.State != api.SchedulePaused {
		return s, s.requireUnended("resume")
	}
	s.Failures, s.Error = 0, nil
	s.activate(tx.Now)
	return t.commit(ctx, tx, s, audit.Entry{Kind: "schedule.resume", Actor: actor})
}

func (s Schedule) requireUnended(verb string) error {
	if s.State == api.ScheduleEnded {
		return api.Errorf(api.CodeInvalidState, "cannot %s %s, whose one time has come; start its work again with: firefly schedule run %[2]s", verb, s.ID)
	}
	return nil
}

// Remove deletes a schedule, with the record of its starts. Their work stays.
func (t *Timetable) Remove(ctx context.Context, tx *store.Tx, s Schedule, actor string) (Schedule, error) {
	if err := db.New(tx).DeleteSchedule(ctx, s.ID); err != nil {
		return s, err
	}
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "schedule.remove", Actor: actor, Detail: map[string]any{"schedule": s.ID}}); err != nil {
		return s, err
	}
	tx.AfterCommit(t.changed.Notify)
	return s, t.Events.Publish(ctx, tx, events.Event{Type: api.EventScheduleState, Subject: s.ID, Audience: s.Audience()})
}

// commit saves a schedule, and audits why unless the entry has no kind.
func (t *Timetable) commit(ctx context.Context, tx *store.Tx, s Schedule, entry audit.Entry) (Schedule, error) {
	s.UpdatedAt = tx.Now
	detail, detailErr := json.Marshal(s.detail)
	work, err := json.Marshal(s.Work)
	if err = errors.Join(detailErr, err); err == nil {
		err = db.New(tx).PutSchedule(ctx, db.PutScheduleParams{
			ID: s.ID, Name: s.Name, Principal: s.Creator.ID, State: string(s.State), DueAt: store.Stamp(s.DueAt), Detail: string(detail), Work: string(work),
		})
	}
	if entry.Detail == nil {
		entry.Detail = map[string]any{"schedule": s.ID, "timing": s.Timing}
	}
	if err == nil && entry.Kind != "" {
		_, err = audit.Append(ctx, tx, entry)
	}
	if err != nil {
		return s, err
	}
	tx.AfterCommit(t.changed.Notify)
	summary := s.Summary()
	summary.Work = "" // events outlive a prompt
	return s, t.Events.Publish(ctx, tx, events.Event{Type: api.EventScheduleState, Subject: s.ID, Audience: s.Audience(), Data: summary})
}
