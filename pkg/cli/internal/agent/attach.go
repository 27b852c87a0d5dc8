package agent

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/viewer"
)

func attachCommand(env *command.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "attach [flags] ID",
		Short: "Show an agent's terminal in this one",
		Long: `Show an agent's terminal in this one, wherever the agent runs. Several viewers may
attach at once, and the terminal takes the size of the one last used.

Ctrl-B d detaches, and the agent carries on, as it does if this window is closed.
Ctrl-B [ scrolls back, until q. Ctrl-B twice sends a Ctrl-B. Every other key, Ctrl-C
included, goes to the agent. If the service restarts, the view comes back by itself.
What the agent copies goes to your clipboard, if your terminal allows OSC 52.`,
		Example:           `  firefly agent attach build`,
		Args:              command.Args("ID"),
		ValidArgsFunction: completeAgents(env, isLive),
		RunE:              func(cmd *cobra.Command, args []string) error { return runAttach(cmd.Context(), env, args[0]) },
	}
}

func runAttach(ctx context.Context, env *command.Env, ref string) error {
	if err := viewer.Require(env); err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	agent, err := c.Agent(ctx, ref) // for its ID, since after an outage its name could mean another
	if err != nil {
		return err
	}
	if err := viewer.Show(ctx, env, c, agent.ID); err != nil {
		return err
	}
	env.Hintf("See how %s is with: firefly agent show %s", agent.Name, agent.ID)
	return nil
}
