package agent

import (
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func stopCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "stop [flags] ID...",
		Short: "End agents and their processes",
		Long: `End agents, and every process that they started. Each keeps its last screen, and
what it left uncommitted in a worktree is committed. An agent whose node is not
connected is stopped once the node is back.`,
		Example:           `  firefly agent stop build review`,
		ValidArgsFunction: completeAgents(env, isLive),
	}, (*client.Client).StopAgent, reportState(env))
}

func removeCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "remove [flags] ID...",
		Short: "Forget agents that have ended",
		Long: `Take ended agents off the lists, and free their names. They no longer count
against the limits. Their bus run stays open, with its messages. A worktree
stays too, and can still be merged or cleaned by the agent's ID.`,
		Example:           `  firefly agent stop build && firefly agent remove build`,
		ValidArgsFunction: completeAgents(env, func(agent api.Agent) bool { return agent.State.Ended() }),
	}, (*client.Client).RemoveAgent, func(agent api.Agent) {
		env.Out.Linef("%s removed", agent.ID)
		if agent.Branch != "" && agent.Cleaned == nil {
			env.Hintf("Its worktree stays, on %s. Remove that with: firefly agent clean %s", agent.Branch, agent.ID)
		}
	})
}

func reconcileCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "reconcile [flags] ID...",
		Short: "Find out what became of agents",
		Long: `Ask each agent's node whether it runs, has ended or never started. This settles
an agent that is "unknown" because its launch was cut off. It also asks the
agent's CLI what became of direct messages that are submitted or uncertain.
Nothing is started, and nothing is sent again.`,
		Example:           `  firefly agent reconcile build`,
		ValidArgsFunction: completeAgents(env, isLive),
	}, (*client.Client).ReconcileAgent, reportState(env))
}

func reportState(env *command.Env) func(api.Agent) {
	return func(agent api.Agent) {
		env.Out.Linef("%s %s", agent.ID, render.State(agent.State))
		if agent.Error != nil {
			env.Warnf("%s", agent.Error.Message)
		} else if agent.StopRequested {
			env.Warnf("%s", stopPending(agent))
		}
	}
}

func revokeCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "revoke [flags] ID...",
		Short: "Stop agents from sending messages",
		Long: `Permanently stop each agent from sending messages. The agent keeps running, and
still receives messages. What it tries to send stays in its outbox.`,
		Example:           `  firefly agent revoke build && firefly bus outbox --run sprint build`,
		ValidArgsFunction: completeAgents(env, isLive),
	}, (*client.Client).RevokeAgentGrant, func(agent api.Agent) { env.Out.Linef("%s revoked", agent.ID) })
}
