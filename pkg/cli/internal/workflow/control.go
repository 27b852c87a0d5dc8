package workflow

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func pauseCommand(env *command.Env) *cobra.Command {
	return each(env, &cobra.Command{
		Use:   "pause [flags] ID...",
		Short: "Keep runs from starting another step",
		Long: `Keep runs from starting another step or item until they are resumed. A step that
is already running finishes, unless you pause its job too.`,
		Example:           `  firefly workflow pause quiet`,
		ValidArgsFunction: complete(env, api.WorkflowRunning),
	}, (*client.Client).PauseWorkflow)
}

func resumeCommand(env *command.Env) *cobra.Command {
	var resume api.ResumeWorkflow
	cmd := each(env, &cobra.Command{
		Use:   "resume [flags] ID...",
		Short: "Continue paused runs, or approve their next step",
		Long: `Continue paused runs. For a run that waits at a step with approve = true, this
is the approval. Resuming a run that you paused yourself approves nothing. With
--step, only that step is approved, and a run that has moved on is left as it
is.`,
		Example:           `  firefly workflow result --step plan quiet && firefly workflow resume --step build quiet`,
		ValidArgsFunction: complete(env, api.WorkflowPaused),
	}, func(c *client.Client, ctx context.Context, id string) (api.Workflow, error) {
		return c.ResumeWorkflowWith(ctx, id, resume)
	})
	cmd.Flags().Var((*command.Tokens)(&resume.Budget), "budget", "raise the run's budget to this many `TOKENS` in all")
	cmd.Flags().StringVar(&resume.Step, "step", "", "approve only the step with this `ID`")
	return cmd
}

func cancelCommand(env *command.Env) *cobra.Command {
	return each(env, &cobra.Command{
		Use:   "cancel [flags] ID...",
		Short: "End runs permanently",
		Long: `End runs permanently, and cancel their jobs. What the steps have done is not
undone.`,
		Example:           `  firefly workflow cancel quiet`,
		ValidArgsFunction: complete(env, api.WorkflowRunning, api.WorkflowPaused, api.WorkflowFailed),
	}, (*client.Client).CancelWorkflow)
}

func retryCommand(env *command.Env) *cobra.Command {
	return each(env, &cobra.Command{
		Use:   "retry [flags] ID...",
		Short: "Run failed steps again",
		Long: `Run the failed steps and items of each run again, in new sessions, and then
continue the run. Nothing that has succeeded is repeated, and nothing is rolled
back. To keep a step's session instead, resume its job. A loop that has reached
its limit gets one more round.`,
		Example:           `  firefly workflow diff quiet && firefly workflow retry quiet`,
		ValidArgsFunction: complete(env, api.WorkflowFailed),
	}, (*client.Client).RetryWorkflow)
}

// each completes cmd as a command that acts on several runs, and prints the state of each that act returns.
func each(env *command.Env, cmd *cobra.Command, act func(*client.Client, context.Context, string) (api.Workflow, error)) *cobra.Command {
	var asJSON bool
	command.JSONFlag(cmd, &asJSON)
	cmd.Args = command.Args("ID...")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		return env.Each(cmd.Context(), ids, func(id string) error {
			run, err := act(c, cmd.Context(), id)
			switch {
			case run.ID == "":
			case asJSON:
				return errors.Join(err, env.Out.JSON(run))
			default:
				env.Out.Linef("%s %s", run.ID, render.State(run.State))
			}
			return err
		})
	}
	return cmd
}
