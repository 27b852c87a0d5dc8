package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func reviseCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "revise [flags] RUN STEP [TEXT]",
		Short: "Replace a step's answer while the run is paused",
		Long: `Replace the answer of a step that has succeeded, while the run is paused before
a later step. The steps that follow get your text. Without TEXT, the answer
opens in $VISUAL or $EDITOR. The run stays paused.`,
		Example: `  firefly workflow revise quiet plan && firefly workflow resume quiet
  firefly workflow revise quiet plan - < plan.md`,
		Args:              command.OptionalArg("RUN", "STEP", "TEXT"),
		ValidArgsFunction: command.FirstArg(complete(env, api.WorkflowPaused)),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := runRevise(cmd.Context(), env, args[0], args[1], args[2:])
			switch {
			case err != nil:
				return err
			case asJSON:
				return env.Out.JSON(run)
			}
			env.Out.Linef("%s %s", run.ID, render.State(run.State))
			env.Hintf("Go on with: firefly workflow resume %s", run.ID)
			return nil
		},
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runRevise(ctx context.Context, env *command.Env, id, step string, given []string) (api.Workflow, error) {
	c, err := env.Connect(ctx)
	if err != nil {
		return api.Workflow{}, err
	}
	if len(given) == 0 {
		return reviseInEditor(ctx, env, c, id, step)
	}
	text, err := env.Text(ctx, "TEXT", given[0])
	if err != nil {
		return api.Workflow{}, err
	}
	return c.ReviseWorkflowStep(ctx, id, step, api.ReviseStep{Text: text})
}

// reviseInEditor keeps the file unless the service has taken its text.
func reviseInEditor(ctx context.Context, env *command.Env, c *client.Client, id, stepID string) (api.Workflow, error) {
	run, err := c.Workflow(ctx, id)
	if err != nil {
		return run, err
	}
	i := slices.IndexFunc(run.Steps, func(step api.WorkflowStep) bool { return step.ID == stepID && step.Result != nil })
	switch {
	case run.State != api.WorkflowPaused:
		return run, fmt.Errorf("%s is %s, and only a paused run can be revised", run.ID, run.State)
	case i < 0:
		return run, fmt.Errorf("%s has no step %q with an answer; see: firefly workflow show %[1]s", run.ID, stepID)
	}
	file, err := os.CreateTemp("", "firefly-answer-*.md")
	if err != nil {
		return run, err
	}
	_, err = file.WriteString(run.Steps[i].Result.Text)
	if err := errors.Join(err, file.Close()); err != nil {
		return run, err
	}
	text, err := edit(ctx, env, file.Name())
	if err == nil && strings.TrimSpace(text) == strings.TrimSpace(run.Steps[i].Result.Text) {
		env.Warnf("the answer is unchanged")
	} else if err == nil {
		run, err = c.ReviseWorkflowStep(ctx, run.ID, stepID, api.ReviseStep{Text: text})
	}
	if err != nil {
		return run, fmt.Errorf("%w; your text is in %s", err, file.Name())
	}
	return run, os.Remove(file.Name())
}

// edit runs the editor as git does: the variable is a shell command, and the file its last argument.
// Ctrl-C is the editor's to handle.
func edit(ctx context.Context, env *command.Env, path string) (string, error) {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", editor+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("the editor %q failed (%w); set EDITOR, or give the text as an argument", editor, err)
	}
	_, text, err := env.ReadText(ctx, path)
	return text, err
}
