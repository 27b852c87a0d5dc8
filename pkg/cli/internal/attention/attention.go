// Package attention is "firefly attention", "firefly notify" and "firefly events": the ways of learning what has happened.
package attention

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

const detailWidth = 160

// Command returns "firefly attention".
func Command(env *command.Env) *cobra.Command {
	cmd := command.List(env, &cobra.Command{
		Use:   "attention",
		Short: "List what waits for you",
		Long: `List everything that is waiting for you, newest first, each with the command
that deals with it: approvals, work that has failed or is paused, finished work
that is not merged, agents that need input or have crashed, and lost sign-ins
and nodes.

An item disappears when its cause is gone.`,
		Example: `  firefly attention
  firefly attention dismiss docs`,
	}, (*client.Client).Attention, printItems)
	cmd.AddCommand(dismissCommand(env))
	return cmd
}

func printItems(env *command.Env, items []api.AttentionItem) {
	if len(items) == 0 {
		env.Hintf("Nothing waits for you.")
	}
	for i, item := range items {
		if i > 0 {
			env.Out.Linef("")
		}
		env.Out.Linef("%s %s %s", render.Bold(item.Name), render.Warn(item.Message), render.Faint("("+render.Duration(time.Since(item.Since))+" ago)"))
		if item.Detail != "" {
			env.Out.Linef("  %s", render.Summary(item.Detail, detailWidth))
		}
		env.Out.Linef("  %s", item.Command)
	}
}

func dismissCommand(env *command.Env) *cobra.Command {
	var all bool
	cmd := command.Apply(env, "ID...", &cobra.Command{
		Use:   "dismiss [flags] ID...",
		Short: "Take items off the list",
		Long: `Take items off the list, by their work's name or ID. The work itself is left as
it is, and is listed again if it needs you for a new reason.`,
		Example: `  firefly attention dismiss docs node:builder
  firefly attention dismiss --all`,
	}, (*client.Client).DismissAttention, func(item api.AttentionItem) { env.Out.Linef("%s dismissed", item.ID) })
	cmd.Flags().BoolVar(&all, "all", false, "dismiss every item")
	named, dismiss := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if all {
			return command.Args()(cmd, args)
		}
		return named(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if !all {
			return dismiss(cmd, ids)
		}
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		items, err := client.Collect(c.Attention(cmd.Context()))
		if err != nil {
			return err
		}
		for _, item := range items {
			ids = append(ids, item.ID)
		}
		return dismiss(cmd, ids)
	}
	return cmd
}
