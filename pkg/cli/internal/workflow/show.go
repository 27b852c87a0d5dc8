package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
)

// summaryWidth is how much of an input or a result is quoted.
const summaryWidth = 60

// inspect completes cmd as a command that looks at one run.
func inspect(env *command.Env, cmd *cobra.Command, look func(run api.Workflow, asJSON bool) error) *cobra.Command {
	var asJSON bool
	command.JSONFlag(cmd, &asJSON)
	cmd.Args = command.Args("ID")
	cmd.ValidArgsFunction = command.FirstArg(complete(env))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		run, err := c.Workflow(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return look(run, asJSON)
	}
	return cmd
}

func showCommand(env *command.Env) *cobra.Command {
	return inspect(env, &cobra.Command{
		Use:   "show [flags] ID",
		Short: "Draw a run's steps with their states",
		Long: `Show a run, and draw its steps, rounds and items, each with its state, its job
and the start of its answer.`,
		Example: `  firefly workflow show quiet`,
	}, func(run api.Workflow, asJSON bool) error {
		if asJSON {
			return env.Out.JSON(run)
		}
		printRun(env.Out, run, time.Now())
		env.Out.Linef("")
		drawing(env.Out, run, math.MaxInt).Print()
		return nil
	})
}

func printRun(out *render.Output, run api.Workflow, now time.Time) {
	out.Field("ID", run.ID)
	out.Field("Name", run.Name)
	out.Field("Template", run.Template)
	out.Field("State", render.State(run.State))
	out.Field("Paused for", progress.Pause(run.Pause, now))
	if run.Error != nil {
		out.Field("Error", render.Block(fmt.Sprintf("%s (%s)", run.Error.Message, run.Error.Code)))
	}
	for _, warning := range run.Warnings {
		out.Field("Warning", render.Warn(warning))
	}
	out.Field("Workspace", run.Workspace)
	out.Field("Branch", run.Branch)
	workspace.PrintFate(out, run.Fate, now)
	out.Field("Tokens", render.Usage(run.Usage, run.Budget))
	out.Field("Started", render.Time(run.CreatedAt, now))
	for _, key := range slices.Sorted(maps.Keys(run.Inputs)) {
		out.Field("Input", key+"="+render.Summary(run.Inputs[key], summaryWidth))
	}
}

func resultCommand(env *command.Env) *cobra.Command {
	var step string
	cmd := inspect(env, &cobra.Command{
		Use:   "result [flags] ID",
		Short: "Print a run's answer",
		Long: `Print the answer of a run's last step, or with --step the answer of an earlier
step. The exit status is 0 only if that step has an answer. For a step with
choices the answer is the choice, and its reason goes to standard error.`,
		Example: `  firefly workflow result quiet > review.md
  firefly workflow result --step plan quiet`,
	}, func(run api.Workflow, asJSON bool) error {
		result, err := resultOf(run, step)
		if asJSON {
			return errors.Join(err, env.Out.JSON(run))
		}
		if result != nil {
			env.Out.Text(result.Text)
		}
		// A script gets the choice alone.
		if i := slices.IndexFunc(run.Steps, func(s api.WorkflowStep) bool { return s.ID == cmp.Or(step, lastAnswered(run)) }); i >= 0 && result != nil && run.Steps[i].Reason != "" {
			env.Err.Text(run.Steps[i].Reason)
		}
		return err
	})
	cmd.Flags().StringVar(&step, "step", "", "print the answer of the step with this `ID`")
	return cmd
}

func lastAnswered(run api.Workflow) (id string) {
	for _, step := range run.Steps {
		if step.Result != nil && run.Result != nil && *step.Result == *run.Result {
			id = step.ID
		}
	}
	return id
}

func resultOf(run api.Workflow, id string) (*api.Result, error) {
	if run.Omitted != "" {
		return nil, fmt.Errorf("%s has been %s, so its answers are gone", run.ID, run.Omitted)
	}
	if id == "" {
		return run.Result, failure(run)
	}
	var known []string
	for _, step := range run.Steps {
		switch {
		case step.ID != id:
			known = append(known, step.ID)
		case step.Result == nil:
			return nil, fmt.Errorf("the step %s has no answer: it is %s", id, step.State)
		default:
			return step.Result, nil
		}
	}
	return nil, fmt.Errorf("%s has no step %q; its steps are %s", run.ID, id, strings.Join(known, ", "))
}
