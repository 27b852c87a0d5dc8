package schedule

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func listCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:     "list",
		Short:   "List schedules",
		Long:    `List schedules, each with its next time and the result of its last start.`,
		Example: `  firefly schedule list`,
	}, (*client.Client).Schedules, printSchedules)
}

func printSchedules(env *command.Env, all []api.Schedule) {
	if len(all) == 0 {
		env.Hintf("There are no schedules. Make one with: firefly job submit --cron EXPRESSION PROMPT")
		return
	}
	table := env.Out.Table("ID", "NAME", "STATE", "WHEN", "NEXT", "LAST", "WORK")
	for _, s := range all {
		next, last := "", render.Plain("")
		if len(s.Next) > 0 {
			next = render.Relative(s.Next[0], time.Now())
		}
		if len(s.Starts) > 0 {
			last = render.State(s.Starts[0].State)
		}
		table.Row(s.ID, s.Name, render.State(s.State), when(s.Timing), next, last, s.Work)
	}
	table.Print()
}

func when(timing api.Timing) string {
	if timing.Cron == "" {
		return "once"
	}
	return strings.TrimSpace(timing.Cron + " " + timing.TimeZone)
}

func showCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID", &cobra.Command{
		Use:               "show [flags] ID",
		Short:             "Show a schedule's next times and last results",
		Long:              `Show a schedule, its next times, and the results of its latest starts.`,
		Example:           `  firefly schedule show nightly`,
		ValidArgsFunction: command.FirstArg(complete(env)),
	}, (*client.Client).Schedule, func(s api.Schedule) { printSchedule(env.Out, s, time.Now()) })
}

func printSchedule(out *render.Output, s api.Schedule, now time.Time) {
	out.Field("ID", s.ID)
	out.Field("Name", s.Name)
	out.Field("State", render.State(s.State))
	if s.Error != nil {
		out.Field("Error", render.Block(s.Error.Message))
	}
	out.Field("When", when(s.Timing))
	if s.Workflow != nil {
		out.Field("Workflow", s.Work)
		out.Field("Workspace", s.Workflow.Workspace)
	} else {
		out.Field("Job", s.Work)
		out.Field("Workspace", s.Job.Workspace)
	}
	out.Field("Branch", s.Branch)
	for _, due := range s.Next {
		out.Field("Next", render.Time(due, now))
	}
	if len(s.Starts) == 0 {
		return
	}
	out.Linef("")
	table := out.Table("DUE", "RESULT", "WORK", "NOTE")
	for _, start := range s.Starts {
		notes := []string{start.Message}
		if start.DueAt.IsZero() {
			notes = append(notes, "started by hand")
		}
		if start.Missed > 0 {
			notes = append(notes, render.Count(start.Missed, "earlier time was", "earlier times were")+" missed")
		}
		table.Row(cmp.Or(start.DueAt, start.At).Local().Format(time.DateTime), render.State(start.State), start.WorkID, strings.TrimPrefix(strings.Join(notes, "; "), "; "))
	}
	table.Print()
}
