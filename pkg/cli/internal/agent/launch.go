package agent

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func previewCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "preview [flags] PROFILE",
		Short: "Show what a launch would start",
		Long: `Show the executable, arguments, account, workspace, version and delivery method of
a launch, as the node has them now. The exit status is 1 if it would be refused.`,
		Example:           `  firefly agent preview claude`,
		Args:              command.Args("PROFILE"),
		ValidArgsFunction: command.FirstArg(completeProfiles(env)),
		RunE:              func(cmd *cobra.Command, args []string) error { return runPreview(cmd.Context(), env, args[0], asJSON) },
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runPreview(ctx context.Context, env *command.Env, profile string, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	preview, err := c.PreviewAgent(ctx, profile)
	switch {
	case err != nil:
		return err
	case asJSON:
		err = env.Out.JSON(preview)
	default:
		printPreview(env.Out, preview)
	}
	if err == nil && preview.Error != nil {
		return preview.Error
	}
	return err
}

func printPreview(out *render.Output, preview api.AgentPreview) {
	profile, delivery := preview.Profile, string(preview.Delivery)
	if preview.DeliveryNote != "" {
		delivery += " (" + preview.DeliveryNote + ")"
	}
	out.Field("Profile", profile.Name+" ("+profile.ID+")")
	out.Field("Node", profile.Node)
	out.Field("Account", preview.Account)
	out.Field("Executable", preview.Executable)
	out.Field("Arguments", argvJSON(profile.Argv))
	out.Field("Workspace", profile.Workspace)
	out.Field("Adapter", profile.Adapter)
	out.Field("Version", preview.Version)
	out.Field("Delivery", delivery)
}

type launchOptions struct {
	Launch    api.LaunchAgent
	Yes, JSON bool
}

func launchCommand(env *command.Env) *cobra.Command {
	var opts launchOptions
	cmd := &cobra.Command{
		Use:   "launch [flags] --run RUN PROFILE",
		Short: "Start an agent and print its ID",
		Long: `Start a profile's command in a terminal of its own, as a member of a bus run, and
print the agent's ID. At a terminal, the preview is shown first and you are asked
to confirm; anywhere else, --yes is needed.`,
		Example: `  firefly agent launch claude --run sprint --name review
  firefly agent launch codex --run sprint --name build --worktree --yes \
    --prompt "Fix the failing test, then ask review to look at it"`,
		Args:              command.Args("PROFILE"),
		ValidArgsFunction: command.FirstArg(completeProfiles(env)),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Launch.Profile = args[0]
			return runLaunch(cmd.Context(), env, opts)
		},
	}
	cmd.Flags().StringVar(&opts.Launch.Run, "run", "", "join this bus `RUN`")
	cmd.Flags().StringVar(&opts.Launch.Name, "name", "", "call the agent `NAME` (default: the profile's name)")
	cmd.Flags().StringVar(&opts.Launch.Prompt, "prompt", "", "give it this `TEXT` as its first task")
	cmd.Flags().BoolVar(&opts.Launch.Worktree, "worktree", false, "work in a new git worktree, on a branch firefly/NAME")
	cmd.Flags().BoolVarP(&opts.Yes, "yes", "y", false, "launch without showing the preview and asking")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runLaunch(ctx context.Context, env *command.Env, opts launchOptions) (err error) {
	switch {
	case opts.Launch.Run == "":
		return command.Usagef("an agent needs a run; give --run, after making one with: firefly bus run create NAME")
	case !opts.Yes && (!env.CanAsk() || opts.Launch.Prompt == "-"):
		return command.Usagef("there is nobody to confirm the launch; look at `firefly agent preview %s`, then add --yes", opts.Launch.Profile)
	case opts.Launch.Prompt != "":
		if opts.Launch.Prompt, err = env.Text(ctx, "--prompt", opts.Launch.Prompt); err != nil {
			return err
		}
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	if !opts.Yes {
		if opts.Launch.Version, err = confirm(ctx, env, c, opts.Launch.Profile); err != nil {
			return err
		}
	}
	agent, err := c.LaunchAgent(ctx, opts.Launch)
	if err != nil {
		return err
	}
	for _, warning := range agent.Warnings {
		env.Warnf("%s", warning)
	}
	if opts.JSON {
		return env.Out.JSON(agent)
	}
	env.Out.Linef("%s", agent.ID)
	env.Hintf("%s is running. See it with: firefly agent attach %s", agent.Name, agent.ID)
	return nil
}

// confirm returns the version that the user agreed to.
func confirm(ctx context.Context, env *command.Env, c *client.Client, profile string) (string, error) {
	preview, err := c.PreviewAgent(ctx, profile)
	if err != nil {
		return "", err
	}
	printPreview(env.Err, preview)
	if preview.Error != nil {
		return "", preview.Error
	}
	agreed, err := env.Confirm(ctx, "Launch it?")
	if err == nil && !agreed {
		err = errors.New("nothing was launched")
	}
	return preview.Version, err
}
