// Package bus is "firefly bus".
package bus

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly bus".
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "bus",
		Short: "Exchange messages with interactive agents",
		Long: `A bus run is a group of agents that can message each other and you. In messages,
your name is "operator". Each message is stored, arrives once and in the order
that it was sent, and has a receipt for each recipient.

In place of the ID of a run or an agent, you can give its name or a unique
prefix of the ID.`,
		Example: `  firefly bus run create release
  firefly bus send --run release --recipient web "Freeze the API at noon"
  firefly bus messages --run release`,
	}, runCommand(env), sendCommand(env), messagesCommand(env), outboxCommand(env), exportCommand(env), importCommand(env))
}

// CompleteRuns offers the runs that are not archived, by name.
func CompleteRuns(env *command.Env) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		runs, err := client.Collect(c.BusRuns(ctx))
		var candidates []command.Candidate
		for _, run := range runs {
			if run.State != api.BusRunArchived {
				candidates = append(candidates, command.Candidate{Word: run.Name, Description: string(run.State)})
			}
		}
		return candidates, err
	})
}

// runFlag is the --run that most verbs need.
type runFlag struct{ ref string }

func (f *runFlag) add(env *command.Env, cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ref, "run", "", "the `RUN`, by name or ID (required)")
	command.CompleteFlag(cmd, "run", CompleteRuns(env))
}

// open returns the run, by whose ID the following calls cannot miss it.
func (f *runFlag) open(ctx context.Context, env *command.Env) (*client.Client, api.BusRun, error) {
	if f.ref == "" {
		return nil, api.BusRun{}, command.Usagef("--run is missing; see the runs with: firefly bus run list")
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return nil, api.BusRun{}, err
	}
	run, err := c.BusRun(ctx, f.ref)
	return c, run, err
}

// completeMembers offers the agents of the run that has been typed.
func (f *runFlag) completeMembers(env *command.Env) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		run, err := c.BusRun(ctx, f.ref)
		var candidates []command.Candidate
		for _, member := range run.Members {
			candidates = append(candidates, command.Candidate{Word: member.Name, Description: member.Node})
		}
		return candidates, err
	})
}
