package template

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
)

func saveCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "save [flags] NAME FILE",
		Short: "Check a template and store it",
		Long: `Check a template and store it, replacing any of the same name. Runs that have
started do not change.

FILE is TOML or JSON with a list "steps". Each step has an id, and a prompt or a
command to run. In a prompt, {{input.KEY}} is an input of the run, {{steps.ID}}
an earlier step's answer, and {{run.diff}} the changes so far. The manual's page
on workflows has the other keys, and "firefly template show" prints examples.`,
		Example: `  firefly template save ship ship.toml
  echo '{"steps": [{"id": "do", "prompt": "{{input.task}}"}]}' | firefly template save one -`,
		Args: command.Args("NAME", "FILE"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return []cobra.Completion{"toml", "json"}, cobra.ShellCompDirectiveFilterFileExt
			}
			return command.FirstArg(Complete(env))(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return runSave(cmd.Context(), env, api.SaveTemplate{Name: args[0], File: args[1]}, asJSON)
		},
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runSave(ctx context.Context, env *command.Env, request api.SaveTemplate, asJSON bool) error {
	var err error
	if request.File, request.Source, err = env.ReadText(ctx, request.File); err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	template, err := c.SaveTemplate(ctx, request)
	if err != nil {
		return err
	}
	if asJSON {
		return env.Out.JSON(template)
	}
	env.Out.Linef("%s", template.Name)
	start := []string{template.Name}
	for _, key := range template.Inputs {
		start = append(start, "--input", key+"=VALUE")
	}
	env.Hintf("Run it with: firefly workflow start %s", strings.Join(start, " "))
	return nil
}
