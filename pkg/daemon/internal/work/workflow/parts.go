package workflow

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
)

// A step with parts goes through them in turn: it notes the commit that its forks start from, runs
// its items, and gathers their forks. A judge has one item, which is left out if there is nothing to choose.

// divide fixes a step's items.
func (r *Runner) divide(ctx context.Context, tx *store.Tx, run *Run, row Row) error {
	step := run.Steps[row.Step]
	items, err := run.listOf(ctx, tx, step)
	if err != nil {
		return err
	}
	if limit := r.Limits().WorkflowItems; len(items) > limit {
		row.fail(api.Errorf(api.CodeLimitExceeded, "the step %s has %d items, and the limit is %d; raise limits.workflow_items, then retry the workflow", step.ID, len(items), limit))
		return run.noteRow(ctx, tx, row)
	}
	if step.flow().Pick != "" {
		if row.Candidates, err = run.candidates(ctx, tx, step); err != nil {
			return err
		}
		if len(row.Candidates) == 0 { // the forks' step was skipped, or is optional
			row.State = api.StepSkipped
			return run.noteRow(ctx, tx, row)
		}
		items = items[:min(len(row.Candidates)-1, 1)]
	}
	for i, item := range items {
		if err := run.putRow(ctx, tx, Row{Step: row.Step, Round: row.Round, Part: i + 1, State: api.StepPending, rowDetail: rowDetail{Item: item}}); err != nil {
			return err
		}
	}
	row.Divided = true
	if err := run.putRow(ctx, tx, row); err != nil {
		return err
	}
	return r.advanceParts(ctx, tx, run, row)
}

// listOf returns a step's items. One without a list has a single item, with no text.
func (r Run) listOf(ctx context.Context, tx *store.Tx, step Step) ([]string, error) {
	switch {
	case !step.HasList:
		return []string{""}, nil
	case step.flow().EachOf == "":
		saved, err := r.snapshot(ctx, tx)
		return saved.Lists[step.ID], err
	}
	text, err := r.valueOf(ctx, tx, step.flow().EachOf)
	return template.Items(text, step.Profile), err
}

// advanceParts makes a step's next jobs once those before have ended, and works out its state.
func (r *Runner) advanceParts(ctx context.Context, tx *store.Tx, run *Run, before Row) error {
	for {
		parts, err := run.partsOf(ctx, tx, before)
		if err != nil {
			return err
		}
		row, due := run.assess(before, parts)
		if due != nil {
			if may, err := run.mayAdmit(ctx, tx, row); err != nil {
				return err
			} else if may {
				if err := due(r, ctx, tx, run, parts); err != nil {
					return err
				}
				continue
			}
		}
		if row.State == succeeded {
			if err := run.conclude(ctx, tx, &row, parts); err != nil {
				return err
			}
		}
		if reflect.DeepEqual(row, before) {
			return nil
		}
		return run.noteRow(ctx, tx, row)
	}
}

// parts is where the parts of a step's round stand. Items has one of each state.
type parts struct {
	of, forking, gathering Row
	items                  []Row
}

func (r Run) partsOf(ctx context.Context, tx *store.Tx, row Row) (p parts, err error) {
	p.of = row
	if flow := r.Steps[row.Step].flow(); flow.Fork != "" || flow.Pick != "" {
		if p.forking, err = r.part(ctx, tx, row, forking); err != nil {
			return p, err
		}
		if p.gathering, err = r.part(ctx, tx, row, gathering); err != nil {
			return p, err
		}
	}
	p.items, err = r.sampleItems(ctx, tx, row)
	return p, err
}

// admission makes the jobs of one part.
type admission func(*Runner, context.Context, *store.Tx, *Run, parts) error

// assess returns a step's row as its parts leave it, and the part that is due, if any.
func (r Run) assess(row Row, p parts) (Row, admission) {
	step, flow := r.Steps[row.Step], r.Steps[row.Step].flow()
	if !step.HasList && len(p.items) > 0 {
		row.PartJob = p.items[0].JobID
	}
	like := func(part Row) Row {
		row.State, row.Error, row.Pause = part.State, part.Error, part.Pause
		if part.Error != nil && part.Part > 0 && step.HasList {
			labelled := *part.Error
			labelled.Message = fmt.Sprintf("item %d (%.80s): %s", part.Part, part.Item, labelled.Message)
			row.Error = &labelled
		}
		return row
	}
	all := append([]Row{p.forking, p.gathering}, p.items...)
	for _, test := range []func(Row) bool{in(api.StepState(api.JobRunning)), Row.isAtWork, in(paused)} {
		if part, found := first(all, test); found {
			return like(part), nil
		}
	}
	if part, found := first(all[:2], Row.hasFailed); found {
		return like(part), nil
	}
	broken, isBroken := first(p.items, Row.hasFailed)
	_, isPending := first(p.items, in(api.StepPending))
	_, anyPassed := first(p.items, in(succeeded))
	// Among attempts, it is enough that one passes.
	isBroken = isBroken && (flow.Fork != api.ForkPick || !anyPassed)
	gathers := flow.Pick != "" && !isBroken || flow.Fork != "" && len(p.items) > 0 && (flow.Fork != api.ForkPick || !anyPassed)
	var due admission
	switch {
	case isPending && flow.Fork != "" && p.forking.State == "":
		due = (*Runner).admitForking
	case isPending:
		due = (*Runner).admitItems
	case gathers && p.gathering.State == "" && (!isBroken || flow.Optional):
		due = (*Runner).admitGathering
	case isBroken:
		return like(broken), nil
	default:
		return like(Row{State: succeeded}), nil
	}
	if r.State == api.WorkflowCanceled {
		return like(Row{State: canceled}), nil
	}
	return like(Row{State: api.StepPending}), due
}

// conclude gives a step with no list the answer of its item, and a judge that of the attempt that it has kept.
func (r Run) conclude(ctx context.Context, tx *store.Tx, row *Row, p parts) (err error) {
	var from Row
	switch step := r.Steps[row.Step]; {
	case step.flow().Pick != "":
		row.Picked = p.picked()
		from, err = r.part(ctx, tx, r.judged(step), row.Picked)
	case !step.HasList:
		from = p.items[0]
	}
	row.Result, row.Choice = from.Result, from.Choice
	r.succeed(row)
	return err
}

func (r *Runner) admitItems(ctx context.Context, tx *store.Tx, run *Run, p parts) error {
	items, err := run.items(ctx, tx, p.of)
	if err != nil {
		return err
	}
	return r.admit(ctx, tx, run, p.forking.Result.Preview, slices.DeleteFunc(items, func(item Row) bool { return item.State != api.StepPending })...)
}
