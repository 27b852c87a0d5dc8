package workflow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

const (
	// liveItems is how many of a step's items a live drawing has.
	liveItems = 8
	// redrawPause keeps a run of many quick items from being fetched for each of them.
	redrawPause = 200 * time.Millisecond
)

// isGraph reports whether a run is more than one job after another, whose own progress can be shown in turn.
func isGraph(run api.Workflow) bool {
	return slices.ContainsFunc(run.Steps, func(step api.WorkflowStep) bool { return step.Flow != nil })
}

// followGraph draws a run until its steps have settled: in place on a terminal, and otherwise as a line for each change.
func followGraph(ctx context.Context, env *command.Env, c *client.Client, id string) error {
	defer env.Err.ClearStatus()
	// The cursor is taken first, so that no change after the look is missed.
	before, err := c.ListWorkflows(ctx, api.WorkflowFilter{Page: api.Page{Limit: 1}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	changed, ended := make(chan struct{}, 1), make(chan struct{})
	watching.Go(func() { signalEvents(ctx, c, api.EventFilter{Subject: id, After: before.EventCursor}, changed) })
	watching.Go(func() {
		_, _ = c.WaitWorkflow(ctx, id) // the next look reports its error too
		close(ended)
	})
	for told := map[string]api.StepState{}; ; {
		asked := time.Now()
		run, err := retry.ThroughOutage(ctx, func() (api.Workflow, error) { return c.Workflow(ctx, id) })
		if err != nil {
			return err
		}
		done := run.Settled() || run.State == api.WorkflowSucceeded
		switch {
		case !env.Err.Animates():
			tellChanges(env.Err, run, told)
		case done:
			env.Err.ClearStatus()
			drawing(env.Err, run, liveItems).Print()
		default:
			drawing(env.Err, run, liveItems).Show()
		}
		if done {
			return nil
		}
		select {
		case <-time.After(max(redrawPause, 20*time.Since(asked))):
		case <-ended:
			ended = nil
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// signalEvents closes changed if the events cannot be read, as when they outrun it. The run is then looked at after each pause.
func signalEvents(ctx context.Context, c *client.Client, filter api.EventFilter, changed chan<- struct{}) {
	defer close(changed)
	for _, err := range c.Events(ctx, filter) {
		if err != nil {
			return
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

func tellChanges(out *render.Output, run api.Workflow, told map[string]api.StepState) {
	tell := func(name string, state api.StepState, note string) {
		if told[name] != state && state != api.StepPending && api.JobState(state) != api.JobQueued {
			out.Linef("%s", strings.TrimSuffix(fmt.Sprintf("%s: %s, %s", name, state, note), ", "))
		}
		told[name] = state
	}
	steps := slices.Concat(run.EarlierRounds, run.Steps)
	for _, step := range steps {
		for _, item := range run.Items {
			if item.Step == step.ID && item.Round == step.Round {
				tell(fmt.Sprintf("%s, item %d", label(step), item.Number), item.State, outcome(item.Result, item.Reason, item.Error))
			}
		}
		tell(label(step), step.State, outcome(step.Result, step.Reason, step.Error))
	}
}
