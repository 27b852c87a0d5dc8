// Package schedules starts jobs and runs at set times.
//
// One commit admits the work, records the start and moves the schedule on to its next
// time. So each time starts work exactly once, wherever the daemon dies.
package schedules

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules/internal/db"
)

const (
	idKind = "sch"
	// shownTimes and shownStarts bound a schedule's public form.
	shownTimes, shownStarts = 5, 20
)

// Schedule is a schedule as it is stored.
type Schedule struct {
	ID, Name string
	State    api.ScheduleState
	// DueAt is the first time that has not been dealt with, while the schedule is active.
	DueAt time.Time
	Work
	detail
}

// Work is what a schedule starts. It has a job or a workflow.
type Work struct {
	Job      *api.SubmitJob     `json:"job,omitempty"`
	Workflow *api.StartWorkflow `json:"workflow,omitempty"`
}

// Place returns where the work runs.
func (w Work) Place() *api.Place {
	if w.Job != nil {
		return &w.Job.Place
	}
	return &w.Workflow.Place
}

// detail is stored as JSON.
type detail struct {
	api.Timing
	Creator auth.Principal `json:"creator"`
	// Served is the last time that was dealt with. None up to it comes again, even if the clock is set back.
	Served    time.Time  `json:"served,omitzero"`
	Failures  int        `json:"failures,omitempty"`
	Error     *api.Error `json:"error,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
	CreatedAt time.Time  `json:"created_at"`
	UpdatedAt time.Time  `json:"updated_at"`
}

// Audience is who may see the schedule.
func (s Schedule) Audience() events.Audience {
	if s.Workflow != nil {
		return events.Audience{Principal: s.Creator.ID, Scope: api.ScopeWorkflowsRead}
	}
	return events.Audience{Principal: s.Creator.ID, Scope: api.ScopeJobsRead}
}

// Summary is the schedule's public form, without its request and its starts.
func (s Schedule) Summary() api.Schedule {
	summary := api.Schedule{
		ID: s.ID, Name: s.Name, State: s.State, Principal: s.Creator.ID, Timing: s.Timing, Branch: s.Place().Branch,
		Failures: s.Failures, Error: s.Error, Warnings: s.Warnings, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
	if s.Workflow != nil {
		summary.Work = s.Workflow.Template
	} else {
		summary.Work = jobs.Subject(s.Job.Prompt)
	}
	t, err := parseTimes(s.Timing)
	for due := s.DueAt; err == nil && !due.IsZero() && len(summary.Next) < shownTimes; due = t.after(due) {
		summary.Next = append(summary.Next, due)
	}
	return summary
}

// View is the schedule's public form, whole.
func View(ctx context.Context, tx *store.Tx, s Schedule) (view api.Schedule, err error) {
	view = s.Summary()
	view.Job, view.Workflow = s.Job, s.Workflow
	view.Starts, err = starts(ctx, tx, s.ID, shownStarts)
	return view, err
}

func starts(ctx context.Context, tx *store.Tx, id string, limit int64) (starts []api.ScheduleStart, _ error) {
	rows, err := db.New(tx).ListStarts(ctx, db.ListStartsParams{ScheduleID: id, Limit: limit})
	for _, row := range rows {
		starts = append(starts, api.ScheduleStart{
			DueAt: store.Time(row.DueAt), At: store.Time(row.At), State: api.StartState(row.State), WorkID: row.WorkID, Missed: int(row.Missed), Message: row.Message,
		})
	}
	return starts, err
}

func fromRow(row db.Schedule, err error) (Schedule, error) {
	s := Schedule{ID: row.ID, Name: row.Name, State: api.ScheduleState(row.State), DueAt: store.Time(row.DueAt)}
	if err != nil {
		return s, err
	}
	return s, errors.Join(json.Unmarshal([]byte(row.Detail), &s.detail), json.Unmarshal([]byte(row.Work), &s.Work))
}

// Get returns the schedule with exactly this ID.
func Get(ctx context.Context, tx *store.Tx, id string) (Schedule, error) {
	s, err := fromRow(db.New(tx).GetSchedule(ctx, id))
	if errors.Is(err, sql.ErrNoRows) {
		return s, notFound(id)
	}
	return s, err
}

func notFound(ref string) *api.Error {
	return api.Errorf(api.CodeNotFound, "there is no schedule %.120q; see them with: firefly schedule list", ref)
}

// Find returns the schedule with the given name, ID or unique ID prefix, among those of one principal, or among all if principal is empty.
func Find(ctx context.Context, tx *store.Tx, principal, ref string) (Schedule, error) {
	rows, err := db.New(tx).FindByName(ctx, db.FindByNameParams{Name: ids.Plain(ref), Principal: principal})
	if low, high := ids.PrefixRange(idKind, ref); err == nil && len(rows) == 0 {
		rows, err = db.New(tx).FindInRange(ctx, db.FindInRangeParams{Low: low, High: high, Principal: principal})
	}
	if err != nil {
		return Schedule{}, err
	}
	return fromRow(ids.Only(rows, func(row db.Schedule) string { return row.ID }, ref, "schedules", notFound(ref)))
}

// List returns summaries with their latest start, newest first, and the place to go on from if there are more.
func List(ctx context.Context, tx *store.Tx, principal string, before int64, limit int) (page []api.Schedule, next int64, _ error) {
	rows, err := db.New(tx).ListSchedules(ctx, db.ListSchedulesParams{Before: cmp.Or(before, math.MaxInt64), Principal: principal, MaxRows: int64(limit) + 1})
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Seq
	}
	for _, row := range rows {
		s, err := fromRow(row, nil)
		if err != nil {
			return nil, 0, err
		}
		summary := s.Summary()
		if summary.Starts, err = starts(ctx, tx, s.ID, 1); err != nil {
			return nil, 0, err
		}
		page = append(page, summary)
	}
	return page, next, err
}

// Count counts the schedules in each state.
func Count(ctx context.Context, tx *store.Tx) (map[api.ScheduleState]int64, error) {
	counts := map[api.ScheduleState]int64{api.ScheduleActive: 0, api.SchedulePaused: 0, api.ScheduleEnded: 0}
	rows, err := db.New(tx).CountByState(ctx)
	for _, row := range rows {
		counts[api.ScheduleState(row.State)] = row.Schedules
	}
	return counts, err
}
