// Package schedule is "firefly schedule", and what makes a schedule of a job or a run.
package schedule

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly schedule".
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "schedule",
		Short: "Manage work that starts at set times",
		Long: `A schedule starts a job or a workflow later: once, or repeatedly. Make one by
adding --at or --cron to "job submit" or "workflow start". To change a schedule,
give that command again with the same --name.`,
		Example: `  firefly job submit --cron "30 2 * * *" --name nightly --worktree --land "Update the dependencies"
  firefly schedule list
  firefly schedule run nightly`,
	},
		listCommand(env),
		showCommand(env),
		control(env, "pause", "Keep schedules from starting work", `Keep schedules from starting work. Work that they have already started
continues.`, (*client.Client).PauseSchedule),
		control(env, "resume", "Let schedules start work again", `Let paused schedules start work again, from their next time on. A schedule for
one time starts at once if that time has passed.`, (*client.Client).ResumeSchedule),
		runCommand(env),
		removeCommand(env),
	)
}

// Create makes a schedule, and prints its ID.
func Create(ctx context.Context, env *command.Env, flags *command.TimingFlags, request api.CreateSchedule, key string, asJSON bool) (err error) {
	if request.Timing, err = flags.Timing(time.Now()); err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	made, err := c.CreateSchedule(ctx, request, client.IdempotencyKey(key))
	if err != nil {
		return err
	}
	for _, warning := range made.Warnings {
		env.Warnf("%s", warning)
	}
	if env.URL == "" {
		for _, risk := range command.Downtime(ctx) {
			env.Warnf("%s; to change that: %s", risk.Reason, risk.Fix)
		}
	}
	if asJSON {
		return env.Out.JSON(made)
	}
	env.Out.Linef("%s", made.ID)
	if !made.CreatedAt.Equal(made.UpdatedAt) {
		env.Err.Linef("It replaces the schedule that was called %s.", made.Name)
	}
	if made.Branch != "" {
		env.Hintf("Each start gets a new worktree of %s.", made.Branch)
	}
	if len(made.Next) > 0 {
		env.Hintf("It is due at %s. See it with: firefly schedule show %s", render.Time(made.Next[0], time.Now()), cmp.Or(made.Name, made.ID))
	}
	return nil
}

func control(env *command.Env, verb, short, long string, act func(*client.Client, context.Context, string) (api.Schedule, error)) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use: verb + " [flags] ID...", Short: short, Long: long, Example: "  firefly schedule " + verb + " nightly", ValidArgsFunction: complete(env),
	}, act, func(s api.Schedule) { env.Out.Linef("%s %s", s.ID, render.State(s.State)) })
}

func runCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:               "run [flags] ID...",
		Short:             "Start schedules' work now",
		Long:              `Start each schedule's work now, and print the ID of the job or the run. The schedule's times stay as they are.`,
		Example:           `  firefly job wait "$(firefly schedule run nightly)"`,
		ValidArgsFunction: complete(env),
	}, (*client.Client).RunSchedule, func(start api.ScheduleStart) { env.Out.Linef("%s", start.WorkID) })
}

func removeCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:               "remove [flags] ID...",
		Short:             "Delete schedules",
		Long:              `Delete schedules. Work that they have already started continues.`,
		Example:           `  firefly schedule remove nightly`,
		ValidArgsFunction: complete(env),
	}, (*client.Client).RemoveSchedule, func(s api.Schedule) { env.Out.Linef("%s removed", s.ID) })
}

func complete(env *command.Env) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) (candidates []command.Candidate, _ error) {
		all, err := client.Collect(c.Schedules(ctx))
		for _, s := range all {
			candidates = append(candidates, command.Candidate{Word: cmp.Or(s.Name, s.ID), Description: s.Work})
		}
		return candidates, err
	})
}
