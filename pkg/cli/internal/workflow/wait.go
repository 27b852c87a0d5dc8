package workflow

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func waitCommand(env *command.Env) *cobra.Command {
	return each(env, &cobra.Command{
		Use:   "wait [flags] ID...",
		Short: "Wait until runs have ended or need you",
		Long: `Wait until each run has ended, failed or paused for you, and print its state. A
terminal shows the steps' progress meanwhile. The command keeps waiting through
a pause for quota and a restart of the service. The exit status is 0 only if all
succeeded.`,
		Example:           `  firefly workflow wait quiet && firefly workflow merge quiet`,
		ValidArgsFunction: complete(env, api.WorkflowRunning, api.WorkflowPaused),
	}, func(c *client.Client, ctx context.Context, id string) (api.Workflow, error) {
		run, err := c.Workflow(ctx, id)
		if err != nil {
			return run, err
		}
		if env.Err.IsTerminal() && !run.Settled() {
			return follow(ctx, env, c, run)
		}
		if run, err = c.WaitWorkflow(ctx, run.ID); err != nil {
			return api.Workflow{}, err
		}
		return run, verdict(run)
	})
}

// follow shows the progress of each step from the current one on, and fails unless the run succeeds.
func follow(ctx context.Context, env *command.Env, c *client.Client, before api.Workflow) (api.Workflow, error) {
	run, err := followSteps(ctx, env, c, before)
	if err != nil {
		return before, progress.Detached(env, err, "firefly workflow wait "+before.ID)
	}
	if run.State == api.WorkflowSucceeded {
		env.Hintf("Read the answer with: firefly workflow result %s", run.ID)
		if run.Merged != nil && run.Landing != nil {
			env.Err.Linef("%s", progress.Landing(*run.Landing))
		} else if run.Branch != "" {
			env.Hintf("The work is on %s. Next: firefly workflow diff %s, then land, merge or clean", run.Branch, run.ID)
		}
	}
	return run, verdict(run)
}

// verdict is nil for a run that has succeeded, and has landed if it was to.
func verdict(run api.Workflow) error {
	return cmp.Or(failure(run), progress.Unlanded(run.ID, run.Landing))
}

func followSteps(ctx context.Context, env *command.Env, c *client.Client, run api.Workflow) (api.Workflow, error) {
	if isGraph(run) {
		if err := followGraph(ctx, env, c, run.ID); err != nil {
			return run, err
		}
	}
	for index := currentStep(run); !isGraph(run) && index < len(run.Steps); index++ {
		jobID, err := awaitJob(ctx, c, run.ID, index)
		if err != nil {
			return run, err
		}
		if jobID == "" {
			break
		}
		job, err := c.Job(ctx, jobID)
		if err != nil {
			return run, err
		}
		env.Err.Linef("%s on %s (%s)", render.Bold(fmt.Sprintf("[%d/%d] %s", index+1, len(run.Steps), run.Steps[index].ID)), job.Profile, job.ID)
		if _, err := progress.Follow(ctx, env, c, job, progress.Options{Out: env.Err}); err != nil {
			return run, err
		}
	}
	if now, err := c.Workflow(ctx, run.ID); err == nil && now.IsLanding() {
		if _, err := progress.Board(ctx, env, c, []string{run.ID}, look); err != nil {
			return run, err
		}
	}
	return c.WaitWorkflow(ctx, run.ID)
}

func look(c *client.Client, ctx context.Context, id string) (progress.Row, error) { //nolint:revive // the shape of a client's method
	run, err := c.Workflow(ctx, id)
	return progress.Row{ID: run.ID, Name: run.Name, State: string(run.State), Fate: run.Fate, Settled: run.Settled(), Value: run}, err
}

// awaitJob returns the ID of a step's job, or nothing if the run settles before that step.
func awaitJob(ctx context.Context, c *client.Client, id string, index int) (string, error) {
	// The cursor is taken first, so that no change after the look is missed.
	before, err := c.ListWorkflows(ctx, api.WorkflowFilter{Page: api.Page{Limit: 1}})
	if err != nil {
		return "", err
	}
	next, stop := iter.Pull2(c.Events(ctx, api.EventFilter{Subject: id, After: before.EventCursor}))
	defer stop()
	for {
		run, err := c.Workflow(ctx, id)
		if err != nil {
			return "", err
		}
		if job := run.Steps[index].JobID; job != "" || run.Settled() {
			return job, nil
		}
		if _, err, _ := next(); err != nil {
			return "", err
		}
	}
}

func currentStep(run api.Workflow) int {
	return slices.IndexFunc(run.Steps, func(step api.WorkflowStep) bool { return step.ID == run.Step })
}

// failure is nil for a run that succeeded. For any other it says what happened, and what to do next.
func failure(run api.Workflow) error {
	switch {
	case run.State == api.WorkflowSucceeded:
		return nil
	case !run.Settled():
		return fmt.Errorf("%s is still at the step %s; wait for it with: firefly workflow wait %[1]s", run.ID, run.Step)
	case run.State == api.WorkflowPaused && run.Pause.Reason == api.PauseApproval:
		return fmt.Errorf("%s is paused (%s); approve it with: firefly workflow resume %[1]s --step %[3]s", run.ID, progress.Pause(run.Pause, time.Now()), run.Step)
	case run.State == api.WorkflowPaused && run.Pause.Reason == api.PauseBudget:
		return fmt.Errorf("%s is paused: %s", run.ID, run.Pause.Message)
	case run.State == api.WorkflowPaused:
		return fmt.Errorf("%s is paused (%s); continue it with: firefly workflow resume %[1]s", run.ID, progress.Pause(run.Pause, time.Now()))
	case run.Error != nil:
		return fmt.Errorf("%s failed at the step %s: %w; run what failed again with: firefly workflow retry %[1]s", run.ID, run.Step, run.Error)
	default:
		return fmt.Errorf("%s %s", run.ID, run.State)
	}
}
