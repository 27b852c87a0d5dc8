package agent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type rebindOptions struct {
	Agent, Session string
	Yes, JSON      bool
}

func rebindCommand(env *command.Env) *cobra.Command {
	var opts rebindOptions
	cmd := &cobra.Command{
		Use:   "rebind [flags] ID",
		Short: "Resume direct delivery after a change of session",
		Long: `When an agent's CLI switches to another session, as after /clear, direct
messages wait. This command sends them to the current session.

It is refused while a message to the old session is submitted or uncertain.
"firefly agent reconcile" settles those.`,
		Example:           "  firefly agent rebind build",
		Args:              command.Args("ID"),
		ValidArgsFunction: completeAgents(env, isSuspended),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Agent = args[0]
			return runRebind(cmd.Context(), env, opts)
		},
	}
	cmd.Flags().StringVar(&opts.Session, "session", "", "bind only if the agent is in the session with this `ID`, and do not ask")
	cmd.Flags().BoolVarP(&opts.Yes, "yes", "y", false, "do not ask")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func isSuspended(agent api.Agent) bool {
	return agent.Direct != nil && agent.Direct.State == api.DirectSuspended
}

func runRebind(ctx context.Context, env *command.Env, opts rebindOptions) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	if opts.Session == "" {
		if opts.Session, err = confirmSession(ctx, env, c, opts); err != nil {
			return err
		}
	}
	agent, err := c.RebindAgent(ctx, opts.Agent, api.RebindAgent{SessionID: opts.Session})
	if err != nil {
		return err
	}
	if opts.JSON {
		return env.Out.JSON(agent)
	}
	env.Out.Linef("Direct messages to %s now go to the session %s.", agent.Name, opts.Session)
	return nil
}

// confirmSession returns the session that the user agreed to.
func confirmSession(ctx context.Context, env *command.Env, c *client.Client, opts rebindOptions) (string, error) {
	agent, err := c.Agent(ctx, opts.Agent)
	if err != nil {
		return "", err
	}
	if agent.Direct == nil || agent.Direct.SessionID == "" {
		return "", fmt.Errorf("%s has no session to bind; see why with: firefly agent show %s", agent.Name, agent.ID)
	}
	session := cmp.Or(agent.Direct.ObservedSessionID, agent.Direct.SessionID)
	if opts.Yes || !isSuspended(agent) || !env.CanAsk() {
		return session, nil
	}
	env.Err.Linef("Direct delivery to %s is suspended: %s.", agent.Name, agent.Direct.Reason)
	env.Err.Linef("It was bound to %s, and now shows %s.", agent.Direct.SessionID, session)
	return session, env.Confirm(ctx, "Send its messages there?", "nothing was rebound")
}
