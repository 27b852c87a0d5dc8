package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// inspect completes cmd as a command that looks at one job.
func inspect(env *command.Env, cmd *cobra.Command, run func(context.Context, *client.Client, api.Job, bool) error) *cobra.Command {
	var asJSON bool
	command.JSONFlag(cmd, &asJSON)
	cmd.Args = command.Args("ID")
	cmd.ValidArgsFunction = command.FirstArg(env.CompleteJobs(nil))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		one := func(id string) error {
			job, err := c.Job(cmd.Context(), id)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("group") && !asJSON {
				env.Out.Linef("%s", render.Bold("== "+cmp.Or(job.Name, job.ID)))
			}
			return run(cmd.Context(), c, job, asJSON)
		}
		if !cmd.Flags().Changed("group") {
			return one(args[0])
		}
		return env.Each(cmd.Context(), args, one)
	}
	return cmd
}

func showCommand(env *command.Env) *cobra.Command {
	return inspect(env, &cobra.Command{
		Use:   "show [flags] ID",
		Short: "Show a job and its attempts",
		Long: `Show a job's state, workspace, prompt, result and usage, and each of its
attempts.`,
		Example: `  firefly job show docs
  firefly job show --json docs | jq -r .branch`,
	}, func(ctx context.Context, c *client.Client, job api.Job, asJSON bool) error {
		if asJSON {
			return env.Out.JSON(job)
		}
		attempts, err := client.Collect(c.JobAttempts(ctx, job.ID))
		if err != nil {
			return err
		}
		printJob(env.Out, job, time.Now())
		printAttempts(env.Out, attempts, time.Now())
		return nil
	})
}

func printJob(out *render.Output, job api.Job, now time.Time) {
	out.Field("ID", job.ID)
	out.Field("Name", job.Name)
	out.Field("Group", job.Group)
	out.Field("State", render.State(job.State))
	out.Field("Paused for", progress.Pause(job.Pause, now))
	out.Field("Unknown", render.Warn(progress.LastSeen(job.Node, job.LastSeen, now)))
	out.Field("Waits for", progress.Pause(job.Wait, now))
	if job.Approval != nil {
		progress.PrintApproval(out, *job.Approval)
	}
	if job.Error != nil {
		out.Field("Error", render.Block(fmt.Sprintf("%s (%s)", job.Error.Message, job.Error.Code)))
	}
	for _, denial := range job.Denials {
		out.Field("Denied", render.Warn(progress.Denial(denial)))
	}
	for _, warning := range job.Warnings {
		out.Field("Warning", render.Warn(warning))
	}
	out.Field("Execution", job.Execution)
	out.Field("Profile", job.Profile)
	for _, move := range job.HandOvers {
		out.Field("Handed over", fmt.Sprintf("from %s to %s (%s), %s", move.From, move.To, move.Reason, render.Relative(move.At, now)))
	}
	out.Field("Model", job.Model)
	out.Field("Effort", job.Effort)
	out.Field("Principal", job.Principal)
	out.Field("Workflow", job.WorkflowID)
	out.Field("Node", job.Node)
	out.Field("Project", job.Project)
	out.Field("Workspace", job.Workspace)
	out.Field("Branch", job.Branch)
	if size := job.Change; size != nil {
		out.Field("Change", fmt.Sprintf("%s, +%d -%d", render.Count(size.Files, "file", "files"), size.Added, size.Deleted))
	}
	workspace.PrintFate(out, job.Fate, now)
	out.Field("Session", job.SessionID)
	out.Field("Turn", turn(job))
	out.Field("Submitted", render.Time(job.CreatedAt, now))
	out.Field("Ended", render.Time(job.EndedAt, now))
	out.Field("Tokens", render.Usage(job.Usage, job.Budget))
	out.Field("Content", render.Warn(string(job.Omitted)))
	out.Field("Command", render.Block(job.Command.String()))
	out.Field("Prompt", render.Block(job.Prompt))
	if job.Result != nil {
		out.Field("Result", render.Block(job.Result.Text))
	}
}

func turn(job api.Job) string {
	if job.PendingMessages == 0 {
		return strconv.Itoa(job.Turn)
	}
	return fmt.Sprintf("%d, with %s waiting", job.Turn, render.Count(job.PendingMessages, "follow-up", "follow-ups"))
}

func printAttempts(out *render.Output, attempts []api.Attempt, now time.Time) {
	if len(attempts) == 0 {
		return
	}
	out.Linef("")
	table := out.Table("ATTEMPT", "TURN", "STATE", "TIME", "CPU", "MEMORY", "ERROR")
	for _, attempt := range attempts {
		var cpu, memory, failure string
		if attempt.CPUSeconds > 0 {
			cpu = fmt.Sprintf("%.1fs", attempt.CPUSeconds)
		}
		if attempt.PeakMemoryBytes > 0 {
			memory = fmt.Sprintf("%dMiB", attempt.PeakMemoryBytes>>20)
		}
		if attempt.Error != nil {
			failure = attempt.Error.Message
		}
		ran := cmp.Or(attempt.EndedAt, now).Sub(attempt.StartedAt)
		table.Row(attempt.ID, attempt.Turn, render.State(attempt.State), render.Duration(ran), cpu, memory, failure)
	}
	table.Print()
}

func resultCommand(env *command.Env) *cobra.Command {
	return inspect(env, &cobra.Command{
		Use:   "result [flags] ID",
		Short: "Print a job's answer",
		Long: `Print the answer of a job's latest turn. Actions that the agent was denied go to
standard error, each with the config key that would allow it. The exit status is
0 only if the job has succeeded.`,
		Example: `  firefly job wait review && firefly job result review > review.md`,
	}, func(_ context.Context, _ *client.Client, job api.Job, asJSON bool) error {
		if asJSON {
			return errors.Join(env.Out.JSON(job), progress.Failure(job, time.Now()))
		}
		if job.Omitted != "" && job.State == api.JobSucceeded {
			return fmt.Errorf("%s succeeded, but its result is %s", job.ID, job.Omitted)
		}
		if job.Result != nil {
			env.Out.Text(job.Result.Text)
		}
		printWarnings(env, job)
		printDenials(env, job)
		return progress.Failure(job, time.Now())
	})
}

func printWarnings(env *command.Env, job api.Job) {
	for _, warning := range job.Warnings {
		env.Warnf("%s", warning)
	}
}

func printDenials(env *command.Env, job api.Job) {
	for _, denial := range job.Denials {
		env.Warnf("%s was denied %s", cmp.Or(job.Name, job.ID), progress.Denial(denial))
	}
}
