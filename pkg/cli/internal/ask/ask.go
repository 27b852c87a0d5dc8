// Package ask is "firefly ask".
package ask

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type options struct {
	Profile string
	JSON    bool
}

// Command returns "firefly ask".
func Command(env *command.Env) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "ask [flags] PROMPT",
		Short: "Ask the model one question",
		Long: `Ask the model one question, and print the answer as it is written. The model has
no tools and sees none of your files; for that, use "firefly job submit". Ctrl-C
cancels the request. With --json, the finished job is printed instead.`,
		Example: `  firefly ask "Name three uses of a pidfd"
  { echo "Write a commit message for:"; git diff; } | firefly ask --profile claude -`,
		Args: command.Args("PROMPT"),
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), env, opts, args[0]) },
	}
	cmd.Flags().StringVar(&opts.Profile, "profile", "", "ask `PROFILE` (default: the default profile)")
	command.JSONFlag(cmd, &opts.JSON)
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func run(ctx context.Context, env *command.Env, opts options, prompt string) error {
	prompt, err := env.Text(ctx, "PROMPT", prompt)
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
