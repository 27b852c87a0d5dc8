package job

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type askOptions struct {
	Profile string
	JSON    bool
}

// AskCommand returns "firefly ask".
func AskCommand(env *command.Env) *cobra.Command {
	var opts askOptions
	cmd := &cobra.Command{
		Use:   "ask [flags] PROMPT",
		Short: "Ask the model one question",
		Long: `Ask the model one question, and print the answer as it is written. The model has
no tools and sees none of your files; for that, use "firefly job submit". Ctrl-C
cancels the request. With --json, the finished job is printed instead.

A "-" after PROMPT appends standard input to it. Without a "-", standard input
is never read.`,
		Example: `  firefly ask "Name three uses of a pidfd"
  git diff | firefly ask --profile claude "Write a commit message for this" -`,
		Args: command.PromptArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return runAsk(cmd.Context(), env, opts, args) },
	}
	cmd.Flags().StringVar(&opts.Profile, "profile", "", "ask `PROFILE` (default: the default profile)")
	command.JSONFlag(cmd, &opts.JSON)
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func runAsk(ctx context.Context, env *command.Env, opts askOptions, args []string) error {
	prompt, err := env.Prompt(ctx, args)
	if err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	question := client.Question{Prompt: prompt, Profile: opts.Profile}
	if !opts.JSON {
		question.OnText = env.Out.Fragment
	}
	answer, err := c.Ask(ctx, question)
	if !opts.JSON && answer.Text != "" && !strings.HasSuffix(answer.Text, "\n") {
		env.Out.Linef("")
	}
	// Only now, since the pipe's writer may have been slower to start than this command.
	if !slices.Contains(args, "-") && env.HasPipe() {
		env.Warnf(`standard input was not read; to add it to the prompt, end the command with "-"`)
	}
	if api.HasCode(err, api.CodeModelNotFound) && api.AsError(err).JobID == "" && opts.Profile != "" {
		return unknownProfile(ctx, c, opts.Profile)
	}
	if err != nil {
		return err
	}
	if answer.Truncated {
		env.Warnf("the answer was cut short at the model's output limit")
	}
	if !opts.JSON {
		return nil
	}
	job, err := c.Job(ctx, answer.JobID)
	if err != nil {
		return err
	}
	// A profile that records only metadata has not stored it.
	job.Result = &api.Result{Text: answer.Text}
	return env.Out.JSON(job)
}

// unknownProfile stands in for the service's refusal, which speaks of models and aliases.
func unknownProfile(ctx context.Context, c *client.Client, asked string) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(status.Profiles))
	for i, profile := range status.Profiles {
		names[i] = profile.Name
	}
	return fmt.Errorf("there is no profile %q; the profiles are %s", asked, strings.Join(names, ", "))
}
