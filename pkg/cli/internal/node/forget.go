package node

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type forgetOptions struct {
	api.ForgetNode
	Yes bool
}

func forgetCommand(env *command.Env) *cobra.Command {
	var opts forgetOptions
	cmd := change(env, &cobra.Command{
		Use:   "forget [flags] NAME",
		Short: "Remove a node from the fleet",
		Long: `Remove a node from the fleet. If it has unmerged work or running agents, they are
listed first, and you are asked. Nothing on the machine is changed: enroll it again
under the same name to get its worktrees and sessions back.

A node with unfinished work, or with an interrupted job, is refused. --force
gives up interrupted jobs. On a disconnected node that will not come back it gives
up all the work, and running jobs become interrupted.`,
		Example: `  firefly node forget build`,
	}, func(c *client.Client, ctx context.Context, name string) (api.Node, error) {
		if err := confirmForget(ctx, env, c, name, opts); err != nil {
			return api.Node{}, err
		}
		return c.ForgetNode(ctx, name, opts.ForgetNode)
	}, func(node api.Node) { env.Out.Linef("%s forgotten", node.Name) })
	cmd.Flags().BoolVar(&opts.Force, "force", false, "give up interrupted jobs, and all the work of a disconnected node")
	cmd.Flags().BoolVarP(&opts.Yes, "yes", "y", false, "do not ask before leaving work behind")
	return cmd
}

// confirmForget shows what would be stranded and asks, unless that is nothing. In a script, --force is an answer too.
func confirmForget(ctx context.Context, env *command.Env, c *client.Client, name string, opts forgetOptions) error {
	table, count, isBusy := env.Err.Table("ID", "NAME", "KIND", "STATE", "WORKSPACE"), 0, false
	for work, err := range c.NodeWork(ctx, name) {
		if err != nil {
			return err
		}
		state := render.Warn(work.State + ", not merged")
		if work.Unfinished {
			state = render.State(work.State)
		}
		count, isBusy = count+1, isBusy || work.Unfinished || work.State == string(api.JobInterrupted)
		table.Row(work.ID, work.Name, work.Kind, state, work.Workspace)
	}
	if count == 0 {
		return nil
	}
	env.Err.Linef("Forgetting %s leaves this work there, out of Firefly's reach:", name)
	table.Print()
	switch {
	case opts.Yes, opts.Force && !env.CanAsk(), isBusy && !opts.Force: // the last is about to be refused, with the reason
		return nil
	case !env.CanAsk():
		return fmt.Errorf("%s was not forgotten; merge or clean that work, or add --yes to leave it there", name)
	}
	return env.Confirm(ctx, "Forget "+name+"?", "nothing was forgotten")
}
