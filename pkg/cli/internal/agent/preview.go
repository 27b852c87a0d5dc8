package agent

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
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
	if profile.ID != "" {
		out.Field("Profile", profile.Name+" ("+profile.ID+")")
	}
	out.Field("Node", profile.Node)
	out.Field("Account", preview.Account)
	out.Field("Executable", preview.Executable)
	out.Field("Arguments", argvJSON(profile.Argv))
	out.Field("Workspace", profile.Workspace)
	out.Field("Adapter", profile.Adapter)
	out.Field("Version", preview.Version)
	out.Field("Delivery", delivery)
	if profile.SSHAgent {
		out.Field("ssh-agent", "passed on, with every key that it holds")
	}
}
