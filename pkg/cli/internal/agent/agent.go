// Package agent is "firefly agent".
package agent

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly agent".
func Command(env *command.Env) *cobra.Command {
	files := workspace.Noun{
		Name: "agent", Complete: completeAgents(env, nil),
		Diff: (*client.Client).AgentDiff, Merge: (*client.Client).MergeAgent, Clean: (*client.Client).CleanAgent,
		Land: (*client.Client).LandAgent,
		Look: func(c *client.Client, ctx context.Context, id string) (progress.Row, error) {
			agent, err := c.Agent(ctx, id)
			return progress.Row{ID: agent.ID, Name: agent.Name, State: string(agent.State), Fate: agent.Fate, Settled: !agent.IsLanding(), Value: agent}, err
		},
	}
	return command.Group(&cobra.Command{
		Use:   "agent",
		Short: "Run interactive agents in managed terminals",
		Long: `An agent is a CLI or a registered command that runs in a tmux terminal of its
own, on this machine or on a node, and exchanges messages with the other agents
of its bus run. It keeps running if you close your terminal, or restart or
upgrade Firefly.

In place of an agent's ID, you can give its name or a unique prefix of the ID.`,
		Example: `  firefly agent launch claude --worktree "Fix the failing test"
  firefly agent profile add --name codex --adapter codex --workspace . \
    --argv-json "[\"$(command -v codex)\"]"
  firefly bus run create sprint
  firefly agent launch codex --run sprint --name build --worktree
  firefly agent attach build`,
	},
		profileCommand(env),
		previewCommand(env),
		command.WarnOfLingerAfter(env, launchCommand(env)),
		listCommand(env),
		showCommand(env),
		attachCommand(env),
		stopCommand(env),
		removeCommand(env),
		reconcileCommand(env),
		rebindCommand(env),
		revokeCommand(env),
		files.DiffCommand(env),
		files.MergeCommand(env),
		files.LandCommand(env),
		files.CleanCommand(env),
	)
}

func isLive(agent api.Agent) bool { return !agent.State.Ended() }

// completeAgents offers the agents for which keep is true, by name and by ID. A nil keep offers all.
func completeAgents(env *command.Env, keep func(api.Agent) bool) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		agents, err := client.Collect(c.Agents(ctx, api.AgentFilter{}))
		var candidates []command.Candidate
		for _, agent := range agents {
			if keep == nil || keep(agent) {
				about := string(agent.State) + " in " + agent.RunName
				candidates = append(candidates, command.Candidate{Word: agent.Name, Description: about}, command.Candidate{Word: agent.ID, Description: about})
			}
		}
		return candidates, err
	})
}
