package agent

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func profileCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "profile",
		Short: "Register the commands that agents run",
		Long: `An agent profile is a command that you have installed and signed in to on a
node, and it records that command's version. It has nothing to do with the
profiles in the config. Firefly installs nothing and copies no credential.`,
		Example: `  firefly agent profile list`,
	}, addProfileCommand(env), listProfilesCommand(env), refreshProfileCommand(env), removeProfileCommand(env))
}

type addProfileOptions struct {
	Profile  api.AddAgentProfile
	ArgvJSON string
	JSON     bool
}

func addProfileCommand(env *command.Env) *cobra.Command {
	var opts addProfileOptions
	cmd := &cobra.Command{
		Use:   "add [flags] --name NAME --adapter ADAPTER --workspace DIR --argv-json JSON",
		Short: "Register a command and print the profile's ID",
		Long: `Register a command and print the profile's ID. The arguments are passed as they
are, and no shell sees them. The first is the absolute path of the executable, or
of its interpreter, whose script must then exist.

The adapter says what the command is. A message can wake Codex, Claude Code and
OMP (Oh My Pi). Other commands see a message only when they read their inbox.`,
		Example: `  firefly agent profile add --name claude --adapter claude --workspace ~/project \
    --argv-json '["/home/me/.local/bin/claude"]' --track-updates
  firefly agent profile add --node lab --name shell --adapter generic \
    --workspace /srv/project --argv-json '["/bin/bash", "--login"]'`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runAddProfile(cmd.Context(), env, opts) },
	}
	cmd.Flags().StringVar(&opts.Profile.Name, "name", "", "call the profile `NAME`")
	cmd.Flags().StringVar(&opts.Profile.Node, "node", "", "run on this `NODE` (default: local)")
	command.ChoiceFlag(cmd, &opts.Profile.Adapter, "adapter", api.Adapters(), "what the command is: `ADAPTER` is generic, codex, omp, claude, gemini or opencode")
	cmd.Flags().StringVar(&opts.Profile.Workspace, "workspace", "", "work in this `DIR` of the node")
	cmd.Flags().StringVar(&opts.ArgvJSON, "argv-json", "", "the command and its arguments, as a `JSON` array of strings")
	cmd.Flags().BoolVar(&opts.Profile.TrackUpdates, "track-updates", false, "register a changed version at launch, instead of refusing it")
	cmd.Flags().BoolVar(&opts.Profile.SSHAgent, "ssh-agent", false, "let its agents use the keys in your ssh-agent")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runAddProfile(ctx context.Context, env *command.Env, opts addProfileOptions) error {
	request, err := opts.request()
	if err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	profile, err := c.AddAgentProfile(ctx, request)
	switch {
	case err != nil:
		return err
	case opts.JSON:
		return env.Out.JSON(profile)
	}
	env.Out.Linef("%s", profile.ID)
	env.Hintf("Registered %s at version %s. Start it with: firefly agent launch %s --run RUN", profile.Name, profile.Version, profile.ID)
	return nil
}

func (o addProfileOptions) request() (_ api.AddAgentProfile, err error) {
	profile := o.Profile
	if profile.Name == "" || profile.Adapter == "" || profile.Workspace == "" || o.ArgvJSON == "" {
		return profile, command.Usagef("a profile needs --name, --adapter, --workspace and --argv-json")
	}
	if err := json.Unmarshal([]byte(o.ArgvJSON), &profile.Argv); err != nil || len(profile.Argv) == 0 {
		return profile, command.Usagef(`--argv-json must be a JSON array of strings, such as '["/usr/bin/codex", "--search"]'`)
	}
	// On another node, a relative path would mean nothing.
	if (profile.Node == "" || profile.Node == api.LocalNode) && !strings.HasPrefix(profile.Workspace, "~") {
		profile.Workspace, err = filepath.Abs(profile.Workspace)
	}
	return profile, err
}

func listProfilesCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:   "list [flags]",
		Short: "List agent profiles",
		Long: `List agent profiles, oldest first. A profile that was replaced stays listed
while any of its agents is.`,
		Example: `  firefly agent profile list`,
	}, (*client.Client).AgentProfiles, printProfiles)
}

func printProfiles(env *command.Env, profiles []api.AgentProfile) {
	if len(profiles) == 0 {
		env.Hintf("No command is registered yet; see: firefly agent profile add --help")
		return
	}
	table := env.Out.Table("ID", "NAME", "NODE", "ADAPTER", "VERSION", "WORKSPACE", "COMMAND")
	for _, profile := range profiles {
		var version any = profile.Version
		if profile.ReplacedBy != "" {
			version = render.Faint(profile.Version + " (replaced)")
		} else if profile.TrackUpdates {
			version = profile.Version + " (tracks updates)"
		}
		table.Row(profile.ID, profile.Name, profile.Node, profile.Adapter, version, profile.Workspace, argvJSON(profile.Argv))
	}
	table.Print()
}

// argvJSON shows where each argument ends, in the form in which it was registered.
func argvJSON(argv []string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(argv) // strings always encode
	return strings.TrimSpace(text.String())
}

func refreshProfileCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "refresh [flags] ID...",
		Short: "Register commands again after an update",
		Long: `Register each profile's command again if its version has changed, and print the
ID of the profile that now has the name. Running agents are not affected.`,
		Example:           `  firefly agent profile refresh claude`,
		ValidArgsFunction: completeProfiles(env),
	}, (*client.Client).RefreshAgentProfile, func(profile api.AgentProfile) {
		env.Out.Linef("%s", profile.ID)
		env.Hintf("%s is registered at version %s.", profile.Name, profile.Version)
	})
}

func removeProfileCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "remove [flags] ID...",
		Short: "Remove agent profiles",
		Long: `Remove agent profiles. First remove their agents, or archive those agents' bus
runs.`,
		Example:           `  firefly agent profile remove shell`,
		ValidArgsFunction: completeProfiles(env),
	}, (*client.Client).RemoveAgentProfile, func(profile api.AgentProfile) { env.Out.Linef("%s removed", profile.ID) })
}

func completeProfiles(env *command.Env) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		profiles, err := client.Collect(c.AgentProfiles(ctx))
		var candidates []command.Candidate
		for _, profile := range profiles {
			if profile.ReplacedBy == "" {
				candidates = append(candidates, command.Candidate{Word: profile.Name, Description: string(profile.Adapter) + " on " + profile.Node})
			}
		}
		return candidates, err
	})
}
