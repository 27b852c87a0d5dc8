package progress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Row is where one job, run or agent stands.
type Row struct {
	ID, Name, State string
	api.Fate
	// Settled says that it will do nothing more unless asked. Failure then says what went wrong, short of its landing.
	Settled bool
	Failure error
	// Value is the thing itself.
	Value any
}

// Look returns a row as it is now.
type Look func(*client.Client, context.Context, string) (Row, error)

// LookAtJob is the [Look] of jobs.
func LookAtJob(c *client.Client, ctx context.Context, id string) (Row, error) { //nolint:revive // the shape of a client's method
	job, err := c.Job(ctx, id)
	row := Row{ID: job.ID, Name: job.Name, State: string(job.State), Fate: job.Fate, Settled: job.Settled(), Value: job}
	if row.Settled {
		row.Failure = Failure(job, time.Now())
	}
	return row, err
}

// Unlanded says why work that was to land has not, once it has settled. It is nil for any other work.
func Unlanded(id string, landing *api.Landing) error {
	if landing == nil || landing.State == api.LandingLanded {
		return nil
	}
	return fmt.Errorf("%s did not land: %s", id, cmp.Or(landing.Message, "it is "+string(landing.State)))
}

// Board shows several pieces of work until all have settled: a live table on a terminal, and otherwise a line for each change.
func Board(ctx context.Context, env *command.Env, c *client.Client, ids []string, look Look) ([]Row, error) {
	b := board{out: env.Err, rows: make([]Row, len(ids))}
	defer b.out.ClearStatus()
	for {
		err := b.follow(ctx, c, ids, look)
		if !api.HasCode(err, api.CodeEventCursorExpired) {
			return b.rows, err
		}
	}
}

type board struct {
	out  *render.Output
	rows []Row
}

func (b *board) follow(ctx context.Context, c *client.Client, ids []string, look Look) error {
	// The cursor is taken first, so that no change after the look is missed.
	before, err := retry.ThroughOutage(ctx, func() (api.List[api.Job], error) { return c.ListJobs(ctx, api.JobFilter{Page: api.Page{Limit: 1}}) })
	refresh := func(i int) error {
		row, err := retry.ThroughOutage(ctx, func() (Row, error) { return look(c, ctx, ids[i]) })
		if err == nil {
			b.update(i, row)
		}
		return err
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		err = refresh(i)
	}
	if err != nil || b.isSettled() {
		return err
	}
	telling := []api.EventType{api.EventJobState, api.EventJobCheck, api.EventLandingState, api.EventWorkflowState}
	for event, err := range c.Events(ctx, api.EventFilter{After: before.EventCursor}) {
		if i := slices.IndexFunc(b.rows, func(row Row) bool { return row.ID == event.Subject }); err == nil && i >= 0 && slices.Contains(telling, event.Type) {
			err = refresh(i)
		}
		if err != nil || b.isSettled() {
			return err
		}
	}
	return ctx.Err()
}

func (b *board) isSettled() bool {
	return !slices.ContainsFunc(b.rows, func(row Row) bool { return !row.Settled })
}

func (b *board) update(i int, row Row) {
	was := b.rows[i]
	if b.rows[i] = row; b.out.Animates() {
		// A terminal may not have room for all, and what has settled matters least.
		busyFirst := slices.SortedStableFunc(slices.Values(b.rows), func(a, b Row) int { return a.rank() - b.rank() })
		table(b.out, busyFirst).Show()
	} else if was.summary() != row.summary() {
		b.out.Linef("%s: %s", row.label(), row.summary())
	}
}

func (r Row) rank() int {
	if r.Settled {
		return 1
	}
	return 0
}

func (r Row) label() string { return cmp.Or(r.Name, r.ID) }

func (r Row) summary() string {
	parts := []string{r.State}
	if r.Check != nil && r.Check.State != api.CheckPending {
		parts = append(parts, "check "+string(r.Check.State))
	}
	if r.Landing != nil && r.Landing.State != api.LandingPending {
		parts = append(parts, Landing(*r.Landing))
	}
	return strings.Join(parts, ", ")
}

// Landing says in a line where a landing stands.
func Landing(landing api.Landing) string {
	text := map[api.LandingState]string{
		api.LandingPending: "to land on ", api.LandingQueued: "queued for ", api.LandingTesting: "being checked on ", api.LandingWaiting: "waiting to land on ",
		api.LandingRepairing: "being repaired for ", api.LandingReview: "to be reviewed for ", api.LandingLanded: "landed on ",
	}[landing.State]
	if text = cmp.Or(text, "kept out of ") + landing.Branch; landing.Commit != "" {
		text += fmt.Sprintf(" as %.12s", landing.Commit)
	}
	if landing.Message != "" {
		text += ": " + strings.ReplaceAll(landing.Message, "\n", "; ")
	}
	return text
}

func table(out *render.Output, rows []Row) *render.Table {
	t := out.Table("NAME", "STATE", "CHECK", "RUNS", "LANDING", "NOTE")
	for _, row := range rows {
		check, landing := cmp.Or(row.Check, &api.Check{}), cmp.Or(row.Landing, &api.Landing{})
		note := fmt.Sprintf("%.12s", landing.Commit)
		if !row.Settled {
			note = landing.Message
		}
		t.Row(row.label(), render.State(row.State), render.State(check.State), check.Runs, render.State(landing.State), note)
	}
	return t
}

// Conclude prints the rows of a board that has settled, and why any has not succeeded or landed.
func Conclude(env *command.Env, out *render.Output, rows []Row, asJSON bool) (outcome error) {
	if !asJSON && len(rows) > 0 {
		table(out, rows).Print()
	}
	for _, row := range rows {
		if asJSON {
			if err := env.Out.JSON(row.Value); err != nil {
				return err
			}
		}
		if failure := cmp.Or(row.Failure, Unlanded(row.ID, row.Landing)); failure != nil {
			if row.Name != "" {
				failure = fmt.Errorf("%s: %w", row.Name, failure)
			}
			env.Report(failure)
			outcome = command.ErrReported
		} else if row.Landing != nil && row.Landing.Message != "" {
			env.Warnf("%s: %s", row.label(), strings.ReplaceAll(row.Landing.Message, "\n", "; "))
		}
	}
	return outcome
}
