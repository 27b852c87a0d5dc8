package storage

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type pruneOptions struct {
	Before            string
	DryRun, Yes, JSON bool
}

// PruneCommand returns "firefly prune".
func PruneCommand(env *command.Env) *cobra.Command {
	var opts pruneOptions
	cmd := &cobra.Command{
		Use:   "prune [flags] --before DATE",
		Short: "Delete the content of old jobs, to free disk",
		Long: `Delete the prompts, answers and tool output of the jobs and workflow runs that
ended before DATE, and shrink the database. They stay listed, but cannot be run
again. The CLIs' own sessions of those jobs are deleted too. Every audit entry
stays, so "firefly audit verify" still passes.

On a terminal, prune first shows what will go, and asks.

DATE is a day or a time, local unless it names a zone; an age such as 30d; or
"now". An age such as 6M is refused, since it could mean minutes or months. To
prune automatically, set retention in the config.`,
		Example: "  firefly prune --before 2026-01-31\n  firefly prune --before 30d --dry-run",
		Args:    command.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runPrune(cmd.Context(), env, opts) },
	}
	cmd.Flags().StringVar(&opts.Before, "before", "", "prune the work that ended before `DATE`")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "show what would be deleted, and delete nothing")
	cmd.Flags().BoolVarP(&opts.Yes, "yes", "y", false, "do not ask")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runPrune(ctx context.Context, env *command.Env, opts pruneOptions) error {
	before, err := command.ParsePast("--before", opts.Before, time.Now())
	if err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	if !opts.DryRun && !opts.Yes && env.CanAsk() {
		if err := confirmPrune(ctx, env, c, before); err != nil {
			return err
		}
	}
	report, err := c.Prune(ctx, api.PruneOptions{Before: before, DryRun: opts.DryRun})
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		env.Warnf("%s", warning)
	}
	if opts.JSON {
		return env.Out.JSON(report)
	}
	printPruned(env.Out, report)
	return nil
}

// confirmPrune shows what would go and asks, unless that is nothing.
func confirmPrune(ctx context.Context, env *command.Env, c *client.Client, before time.Time) error {
	plan, err := c.Prune(ctx, api.PruneOptions{Before: before, DryRun: true})
	if err != nil || plan.Jobs+plan.Workflows+plan.Sessions == 0 {
		return err
	}
	printPruned(env.Err, plan)
	return env.Confirm(ctx, "Delete their prompts, answers and tool output for good?", "nothing was pruned")
}

func printPruned(out *render.Output, report api.PruneReport) {
	work, sessions := "Pruned %s and %s that ended before %s, which freed %s.", "Deleted %s that the CLIs kept for pruned jobs."
	if report.DryRun {
		work, sessions = "Would prune %s and %s that ended before %s, which would free about %s.", "Would delete %s that the CLIs keep for pruned jobs."
	}
	out.Linef(work, render.Count(report.Jobs, "job", "jobs"), render.Count(report.Workflows, "workflow run", "workflow runs"),
		report.Before.Local().Format(time.DateTime), mebibytes(report.FreedBytes))
	if report.Sessions > 0 {
		out.Linef(sessions, render.Count(report.Sessions, "session", "sessions"))
	}
}
