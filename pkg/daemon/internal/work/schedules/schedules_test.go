package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	moment, err := time.Parse("2006-01-02 15:04Z07", text)
	assert.NoError(t, err)
	return moment
}

func TestEachTimeComesOnceAcrossChangesOfTheClocks(t *testing.T) {
	for _, c := range []struct{ cron, zone, from, want string }{
		{"30 2 * * *", "Europe/Paris", "2027-03-27 00:00Z", "27 02:30+01, 28 03:00+02, 29 02:30+02"},
		{"0,30 2 * * *", "Europe/Paris", "2027-03-28 00:00Z", "28 03:00+02, 29 02:00+02, 29 02:30+02"},
		{"30 2 * * *", "Europe/Paris", "2027-10-30 00:00Z", "30 02:30+02, 31 02:30+02, 01 02:30+01"},
		{"30 2 * * *", "Europe/Paris", "2027-10-31 01:10Z", "01 02:30+01, 02 02:30+01, 03 02:30+01"},
		{"30 * * * *", "Europe/Paris", "2027-10-31 00:00Z", "31 02:30+02, 31 02:30+01, 31 03:30+01"},
		{"30 * * * *", "Europe/Paris", "2027-03-28 00:00Z", "28 01:30+01, 28 03:30+02, 28 04:30+02"},
		{"30 1 * * *", "America/New_York", "2027-11-06 00:00Z", "06 01:30-04, 07 01:30-04, 08 01:30-05"},
		{"@daily", "America/Santiago", "2027-09-04 00:00Z", "04 00:00-04, 05 01:00-03, 06 00:00-03"},
		{"0 9 13 * FRI", "UTC", "2027-01-09 00:00Z", "13 09:00Z, 15 09:00Z, 22 09:00Z"},
		{"0 9 * * 7", "UTC", "2027-01-01 00:00Z", "03 09:00Z, 10 09:00Z, 17 09:00Z"},
	} {
		times, err := parseTimes(api.Timing{Cron: c.cron, TimeZone: c.zone})
		assert.NoError(t, err)
		var got []string
		for due := at(t, c.from); len(got) < 3; {
			due = times.after(due)
			got = append(got, due.In(times.zone).Format("02 15:04Z07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q in %s is due at %v, want %s", c.cron, c.zone, got, c.want)
		}
	}
}

func TestTimingThatIsNeverDueIsRefused(t *testing.T) {
	for want, timing := range map[string]api.Timing{
		"never comes":        {Cron: "0 0 30 2 *"},
		"no cron expression": {Cron: "0 0 * *"},
		"no time of day":     {Cron: "@every 5m"},
		"no time zone":       {Cron: "@daily", TimeZone: "Paris"},
		"has passed":         {At: time.Now().Add(-time.Second)},
		"either":             {},
	} {
		if _, err := CheckTiming(timing, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", timing, err, want)
		}
	}
}

// rig is a daily schedule on a real database, whose days and jobs the test moves itself.
type rig struct {
	*testing.T
	*Timetable
	queue   *jobs.Queue
	id      string
	first   time.Time
	refusal error
}

func newRig(t *testing.T) *rig {
	limits := func() config.Limits { return config.Default().Limits }
	database := storetest.Open(t)
	log := events.NewLog(database, limits)
	r := &rig{T: t, queue: jobs.NewQueue(log, gates.New(log), limits)}
	r.Timetable = &Timetable{Config: Config{Store: database, Events: log, Limits: limits, Observe: func(api.StartState) {}}}
	r.Draft = func(context.Context, Work) (Admission, error) {
		return func(ctx context.Context, tx *store.Tx) (string, error) {
			job, err := r.queue.Admit(ctx, tx, jobs.Job{ID: jobs.NewID(), Principal: "owner", Execution: api.ExecutionAgent}, "x")
			return job.ID, cmp.Or(err, r.refusal)
		}, nil
	}
	log.SetHooks(r.OnEvent)
	made := r.create("0 3 * * *")
	r.id, r.first = made.ID, made.DueAt
	return r
}

func (r *rig) create(cron string) Schedule {
	made, err := store.Change(r.Context(), r.Store, func(ctx context.Context, tx *store.Tx) (Schedule, error) {
		return r.Create(ctx, tx, auth.Owner(), "nightly", api.Timing{Cron: cron, TimeZone: "UTC"}, Work{Job: &api.SubmitJob{Prompt: "x"}}, nil)
	})
	assert.NoError(r.T, err)
	return made
}

func (r *rig) night(n int) {
	assert.NoError(r.T, r.StartDue(r.Context(), r.id, r.first.AddDate(0, 0, n)))
}

func (r *rig) view() api.Schedule {
	return storetest.Get(r.T, r.Store, func(ctx context.Context, tx *store.Tx) (api.Schedule, error) {
		s, err := Get(ctx, tx, r.id)
		if err != nil {
			return api.Schedule{}, err
		}
		return View(ctx, tx, s)
	})
}

// want checks the schedule's state, and each start's night and state, oldest first.
func (r *rig) want(want string) {
	r.Helper()
	view := r.view()
	got := []string{string(view.State) + ":"}
	for _, start := range slices.Backward(view.Starts) {
		got = append(got, fmt.Sprintf("%d %s", start.DueAt.Sub(r.first)/(24*time.Hour), start.State))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("got %q, want %q", got, want)
	}
}

func (r *rig) end(failure *api.Error) {
	starts := r.view().Starts
	id := starts[slices.IndexFunc(starts, func(s api.ScheduleStart) bool { return s.State == api.StartRunning })].WorkID
	storetest.Write(r.T, r.Store, func(ctx context.Context, tx *store.Tx) error {
		job, err := jobs.Get(ctx, tx, id)
		if err == nil {
			job, err = r.queue.Start(ctx, tx, job, "")
		}
		if err == nil {
			_, err = r.queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: failure})
		}
		return err
	})
}

func TestTimeStartsOnceAndOnlyTheLatestMissedOne(t *testing.T) {
	r := newRig(t)
	r.night(-1)
	r.night(0)
	r.night(0)
	r.night(1)
	r.end(nil)
	r.night(5)
	r.night(3) // the clock was set back
	r.want("active: 0 succeeded 1 skipped 5 running")
	if view := r.view(); view.Starts[0].Missed != 3 || !view.Next[0].Equal(r.first.AddDate(0, 0, 6)) {
		t.Errorf("the schedule is %+v", view)
	}
}

func TestEditKeepsWhatWasServed(t *testing.T) {
	r := newRig(t)
	r.night(0)
	r.end(nil)
	if edited := r.create("0 3 * * 0-6"); edited.ID != r.id {
		t.Fatalf("the edit made %s beside %s", edited.ID, r.id)
	}
	r.night(0)
	r.night(1)
	r.want("active: 0 succeeded 1 running")
}

func TestOutageLosesNoTime(t *testing.T) {
	r := newRig(t)
	r.refusal = api.Errorf(api.CodeUnavailable, "the disk is full")
	if err := r.StartDue(t.Context(), r.id, r.first); !errors.Is(err, r.refusal) {
		t.Fatal(err)
	}
	r.refusal = nil
	r.night(0)
	r.want("active: 0 running")
	if counts := storetest.Get(t, r.Store, jobs.Counts); len(counts) != 1 || counts[0].Jobs != 1 {
		t.Errorf("the jobs are %+v", counts)
	}
}

func TestThreeFailuresInARowPauseTheSchedule(t *testing.T) {
	r := newRig(t)
	broken := api.Errorf(api.CodeCheckFailed, "the tests fail")
	for night, failure := range []*api.Error{broken, nil, broken, broken} {
		r.night(night)
		r.end(failure)
	}
	r.want("active: 0 failed 1 succeeded 2 failed 3 failed")
	r.refusal = api.Errorf(api.CodeForbidden, "the profile is not allowed")
	r.night(4)
	r.night(5)
	r.want("paused: 0 failed 1 succeeded 2 failed 3 failed 4 failed")
	assert.Mentions(t, r.view().Error.Message, "3 times in a row", "not allowed")
}
