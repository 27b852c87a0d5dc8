package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/viewer"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

type launchOptions struct {
	// Launch names a CLI in place of a profile if it has no run.
	Launch            api.LaunchAgent
	Workspace, Node   string
	Yes, Detach, JSON bool
}

func launchCommand(env *command.Env) *cobra.Command {
	var opts launchOptions
	var land bool
	cmd := &cobra.Command{
		Use:   "launch [flags] --run RUN PROFILE",
		Short: "Start an agent and print its ID",
		Long: `Start an agent in a terminal of its own, and print its ID.

The short form is "firefly agent launch claude [TASK]", or the same with codex,
gemini or opencode. The CLI that Firefly has found starts in the current
directory and joins the run "default". At a terminal, you are then attached to
it.

With --run, a registered profile's command starts as a member of that bus run.

At a terminal, the preview is shown first and you are asked to confirm; anywhere
else, --yes is needed.`,
		Example: `  firefly agent launch claude
  firefly agent launch codex --worktree "Fix the failing test"
  firefly agent launch claude --run sprint --name review
  firefly agent launch codex --run sprint --name build --worktree --yes \
    --prompt "Fix the failing test, then ask review to look at it"`,
		Args:              command.OptionalArg("PROFILE", "TASK"),
		ValidArgsFunction: command.FirstArg(completeLaunch(env)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Launch.Profile = args[0]; land {
				opts.Launch.Land = &api.LandOptions{}
			}
			if err := opts.checkForm(cmd.Flags().Changed, args[1:]); err != nil {
				return err
			}
			return runLaunch(cmd.Context(), env, opts, args[1:])
		},
	}
	cmd.Flags().StringVar(&opts.Launch.Run, "run", "", "launch a profile, into this bus `RUN`")
	cmd.Flags().StringVar(&opts.Launch.Name, "name", "", "call the agent `NAME` (default: the profile's or the CLI's name)")
	cmd.Flags().StringVar(&opts.Launch.Prompt, "prompt", "", "give it this `TEXT` as its first task")
	cmd.Flags().BoolVar(&opts.Launch.Worktree, "worktree", false, "work in a new git worktree, on a branch firefly/NAME")
	cmd.Flags().BoolVar(&land, "land", false, "land the worktree on this branch once the agent has exited with status 0")
	cmd.Flags().StringVar(&opts.Workspace, "workspace", "", "without --run, work in `DIR` (default: the current directory)")
	cmd.Flags().StringVar(&opts.Node, "node", "", "without --run, run on the machine `NODE` (default: local)")
	cmd.Flags().BoolVar(&opts.Detach, "detach", false, "do not attach to the agent")
	cmd.Flags().BoolVarP(&opts.Yes, "yes", "y", false, "launch without asking")
	command.JSONFlag(cmd, &opts.JSON)
	command.CompleteFlag(cmd, "workspace", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	command.CompleteFlag(cmd, "node", env.CompleteNodes())
	return cmd
}

func completeLaunch(env *command.Env) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		offered, directive := completeProfiles(env)(cmd, args, typed)
		for _, provider := range config.Providers() {
			if !cmd.Flags().Changed("run") && strings.HasPrefix(string(provider), typed) {
				offered = append(offered, cobra.CompletionWithDesc(string(provider), provider.Title()))
			}
		}
		return offered, directive
	}
}

// checkForm takes an empty --run for a mistake, as from an unset variable, and not for the short form.
func (o launchOptions) checkForm(given func(flag string) bool, task []string) error {
	switch short := o.Launch.Run == ""; {
	case short && given("run"):
		return command.Usagef("--run is empty; name a run, after making one with: firefly bus run create NAME")
	case short && !config.IsProvider(o.Launch.Profile):
		return command.Usagef("an agent needs a run, unless it is one of the CLIs %v; give --run, after making one with: firefly bus run create NAME", config.Providers())
	case !short && len(task) > 0:
		return command.Usagef("unexpected argument %q; with --run, give a first task with --prompt", task[0])
	case !short && (given("workspace") || given("node")):
		return command.Usagef("a profile has its own workspace and node; leave out --workspace and --node, or --run")
	case len(task) > 0 && given("prompt"):
		return command.Usagef("give either TASK or --prompt")
	case o.Launch.Land != nil && !o.Launch.Worktree:
		return command.Usagef("--land needs --worktree")
	}
	return nil
}

func runLaunch(ctx context.Context, env *command.Env, opts launchOptions, task []string) (err error) {
	short, promptName := opts.Launch.Run == "", "--prompt"
	if len(task) > 0 {
		opts.Launch.Prompt, promptName = task[0], "TASK"
	}
	switch unconfirmed := !opts.Yes && (!env.CanAsk() || opts.Launch.Prompt == "-"); {
	case unconfirmed && short:
		return command.Usagef("there is nobody to confirm the launch; add --yes")
	case unconfirmed:
		return command.Usagef("there is nobody to confirm the launch; look at `firefly agent preview %s`, then add --yes", opts.Launch.Profile)
	case opts.Launch.Prompt != "" || len(task) > 0:
		if opts.Launch.Prompt, err = env.Text(ctx, promptName, opts.Launch.Prompt); err != nil {
			return err
		}
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	launch := launchProfile
	if short {
		launch = launchCLI
	}
	agent, err := launch(ctx, env, c, opts)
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
	if short && viewer.Require(env) == nil && !opts.Detach {
		env.Hintf("Attaching to %s. Ctrl-B d detaches, and leaves it running.", agent.Name)
		return runAttach(ctx, env, agent.ID)
	}
	env.Hintf("%s is running. See it with: firefly agent attach %s", agent.Name, agent.ID)
	return nil
}

func launchProfile(ctx context.Context, env *command.Env, c *client.Client, opts launchOptions) (api.Agent, error) {
	request := opts.Launch
	if !opts.Yes {
		preview, err := c.PreviewAgent(ctx, request.Profile)
		if err == nil {
			printPreview(env.Err, preview)
			err = confirm(ctx, env, preview)
		}
		if err != nil {
			return api.Agent{}, err
		}
		request.Version = preview.Version
	}
	if profile, _ := c.AgentProfile(ctx, request.Profile); profile.SSHAgent { // the launch reports a failure
		request.AuthSock = os.Getenv("SSH_AUTH_SOCK")
	}
	return c.LaunchAgent(ctx, request)
}

// launchCLI shows the preview even with --yes, since nothing was registered and the folder may be implied.
func launchCLI(ctx context.Context, env *command.Env, c *client.Client, opts launchOptions) (_ api.Agent, err error) {
	asked := opts.Launch
	place := api.CLIPlace{CLI: asked.Profile, Node: opts.Node, Workspace: opts.Workspace}
	if !strings.HasPrefix(place.Workspace+"/", "~/") { // which is the home on the node
		if place.Workspace, err = filepath.Abs(place.Workspace); err != nil {
			return api.Agent{}, fmt.Errorf("find the current directory: %w; change to another, or give --workspace", err)
		}
	}
	preview, err := c.PreviewCLI(ctx, place)
	if err != nil {
		return api.Agent{}, err
	}
	printPreview(env.Err, preview)
	if asked.Worktree {
		env.Err.Field("Worktree", "a new one, from that folder's checkout")
	}
	if registered, _ := c.AgentProfile(ctx, place.CLI); registered.Name == place.CLI { // most users have none
		env.Warnf("this is not your agent profile %q; to launch that, add --run RUN", place.CLI)
	}
	if !opts.Yes {
		if err := confirm(ctx, env, preview); err != nil {
			return api.Agent{}, err
		}
	}
	place.Workspace = preview.Profile.Workspace
	return c.LaunchCLI(ctx, api.LaunchCLI{
		CLIPlace: place, Name: asked.Name, Prompt: asked.Prompt, Worktree: asked.Worktree, Version: preview.Version, Land: asked.Land,
	})
}

func confirm(ctx context.Context, env *command.Env, preview api.AgentPreview) error {
	if preview.Error != nil {
		return preview.Error
	}
	return env.Confirm(ctx, "Launch it?", "nothing was launched")
}
