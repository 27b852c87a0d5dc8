package attention

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// NotifyCommand returns "firefly notify".
func NotifyCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	test := &cobra.Command{
		Use:   "test",
		Short: "Send each receiver a test notification",
		Long: `Send a test notification to each [[notify]] table of the config that the service
has loaded. The exit status is 0 only if all of them accepted it.`,
		Example: `  firefly reload && firefly notify test`,
		Args:    command.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runTest(cmd.Context(), env, asJSON) },
	}
	command.JSONFlag(test, &asJSON)
	return command.Group(&cobra.Command{
		Use:   "notify",
		Short: "Try the notifications",
		Long: `Firefly tells you when agent work ends, and when something needs you: on the
desktop, by a webhook, or through a command. Each is a [[notify]] table in the
config.`,
		Example: `  firefly notify test`,
	}, test)
}

func runTest(ctx context.Context, env *command.Env, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	results, err := c.TestReceivers(ctx)
	if err != nil {
		return err
	}
	if len(results) == 0 {
		return errors.New(`the config has no receiver; add a [[notify]] table, such as one with "desktop = true", and run: firefly reload`)
	}
	if slices.ContainsFunc(results, func(result api.ReceiverTest) bool { return result.Error != "" }) {
		err = command.ErrReported
	}
	if asJSON {
		return cmp.Or(env.Out.JSON(api.List[api.ReceiverTest]{Data: results}), err)
	}
	for _, result := range results {
		if result.Error == "" {
			env.Out.Linef("%s: %s", result.Receiver, render.Good("sent"))
		} else {
			env.Out.Linef("%s: %s: %s", result.Receiver, render.Bad("failed"), result.Error)
		}
		if result.SecretFile != "" {
			env.Out.Linef("  signed with the key in %s", result.SecretFile)
		}
		if result.Pending > 0 {
			env.Out.Linef("  it has yet to take %s", render.Count(int(result.Pending), "notification", "notifications"))
		}
	}
	return err
}
