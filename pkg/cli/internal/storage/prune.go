package storage

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

type pruneOptions struct {
	Before string
	JSON   bool
}

// PruneCommand returns "firefly prune".
func PruneCommand(env *command.Env) *cobra.Command {
	var opts pruneOptions
	cmd := &cobra.Command{
		Use:   "prune --before DATE",
		Short: "Delete the content of old jobs, to free disk",
		Long: `Delete the prompts, answers and tool output of the jobs and workflow runs that
ended before DATE, and shrink the database. They stay listed, but cannot be run
again. Every audit entry stays, so "firefly audit verify" still passes.

DATE is a day or a time, local unless it names a zone; an age such as 30d; or
"now". The config key retention does the same by itself.`,
		Example: "  firefly prune --before 2026-01-31\n  firefly prune --before 30d",
		Args:    command.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runPrune(cmd.Context(), env, opts) },
	}
	cmd.Flags().StringVar(&opts.Before, "before", "", "prune the work that ended before `DATE`")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runPrune(ctx context.Context, env *command.Env, opts pruneOptions) error {
	before, err := parseDate(opts.Before, time.Now())
	if err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	report, err := c.Prune(ctx, api.PruneOptions{Before: before})
	if err != nil {
		return err
	}
	if opts.JSON {
		return env.Out.JSON(report)
	}
	env.Out.Linef("Pruned %s and %s that ended before %s, which freed %s.", render.Count(report.Jobs, "job", "jobs"),
		render.Count(report.Workflows, "workflow run", "workflow runs"), report.Before.Local().Format(time.DateTime), mebibytes(report.FreedBytes))
	return nil
}

// parseDate takes only spellings that have one meaning, so not 03/04/2026.
func parseDate(text string, now time.Time) (time.Time, error) {
	plain := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " "))
	switch plain {
	case "":
		return now, command.Usagef("--before is missing; give a day such as 2026-01-31, or an age such as 30d")
	case "NOW":
		return now, nil
	}
	if age, err := config.ParseDuration(strings.TrimSuffix(plain, " AGO")); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	for _, day := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		for _, clock := range []string{"", " 15:04", "T15:04", " 15:04:05", "T15:04:05", " 15:04:05Z07:00", "T15:04:05Z07:00", "T15:04Z07:00"} {
			if date, err := time.ParseInLocation(day+clock, plain, now.Location()); err == nil {
				return date, nil
			}
		}
	}
	return now, command.Usagef("%q is not a date with one meaning; put the year first, as in 2026-01-31, or give an age such as 30d", text)
}
