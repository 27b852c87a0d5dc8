package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
)

type landOptions struct {
	api.LandOptions
	JSON bool
}

// LandCommand returns "firefly NOUN land".
func (n Noun) LandCommand(env *command.Env) *cobra.Command {
	var opts landOptions
	cmd := n.describe(&cobra.Command{
		Use:   "land [flags] ID...",
		Short: "Check worktrees on their branch's tip, and land those that pass",
		Long: `Put each NOUN's work on the tip of the branch that it was started from, away
from your files, and run its check there. What passes lands as one commit, and
its worktree is cleaned. Several pieces of waiting work are checked together.

Progress goes to standard error. The exit status is 0 only if all the work
landed. If you press Ctrl-C, the landing continues.`,
		Example: `  firefly NOUN diff docs && firefly NOUN land docs
  firefly NOUN land -m "Document the flags" docs`,
		Args:              command.Args("ID..."),
		ValidArgsFunction: n.Complete,
		RunE:              func(cmd *cobra.Command, ids []string) error { return n.runLand(cmd.Context(), env, opts, ids) },
	})
	command.CommitFlags(cmd, &opts.LandOptions)
	if n.Repairs {
		cmd.Flags().BoolVar(&opts.Repair, "repair", false, "if the agent has to repair the work, land the result without a review")
	}
	cmd.Flags().BoolVar(&opts.Withdraw, "withdraw", false, "take the work out of the queue instead")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func (n Noun) runLand(ctx context.Context, env *command.Env, opts landOptions, refs []string) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	var queued []string
	refused := env.Each(ctx, refs, func(ref string) error {
		row, err := n.Look(c, ctx, ref)
		if err != nil || slices.Contains(queued, row.ID) {
			return err
		}
		// The service gets the name as it was typed, to refuse one that could mean several.
		landing, err := n.Land(c, ctx, ref, opts.LandOptions)
		switch {
		case err != nil:
			return err
		case !opts.Withdraw:
			queued = append(queued, row.ID)
		case opts.JSON:
			return env.Out.JSON(landing)
		default:
			env.Out.Linef("%s: withdrawn", ref)
		}
		return nil
	})
	rows, err := progress.Board(ctx, env, c, queued, n.Look)
	if err != nil {
		return progress.Detached(env, err, "firefly "+n.Name+" land "+strings.Join(queued, " "))
	}
	return cmp.Or(progress.Conclude(env, env.Out, rows, opts.JSON), refused)
}
