package job

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// kindWidth fits the usual kinds of audit entry.
const kindWidth = 16

func auditCommand(env *command.Env) *cobra.Command {
	var tools bool
	cmd := &cobra.Command{
		Use:   "audit [flags] ID",
		Short: "Show the record of all that a job did",
		Long: `Show a job's audit entries, oldest first. A terminal gets one line of each; a
pipe and --json get every payload whole.

With --tools, show each tool call and its outcome instead. "unknown" means that
no result was reported, so the call may have had effects.`,
		Example: `  firefly job audit --tools docs
  firefly job audit --json docs | jq '.data[] | select(.provenance == "native")'`,
	}
	cmd.Flags().BoolVar(&tools, "tools", false, "show the tool calls and their outcomes")
	return inspect(env, cmd, func(ctx context.Context, c *client.Client, job api.Job, asJSON bool) error {
		switch {
		case tools && asJSON:
			return command.PrintList(env, c.JobTools(ctx, job.ID))
		case tools:
			return printTools(env.Out, c.JobTools(ctx, job.ID), job.Workspace)
		case asJSON:
			return command.PrintList(env, c.JobAudit(ctx, job.ID))
		default:
			return printAudit(env.Out, c.JobAudit(ctx, job.ID))
		}
	})
}

func printAudit(out *render.Output, entries iter.Seq2[api.AuditEntry, error]) error {
	for entry, err := range entries {
		if err != nil {
			return err
		}
		out.Rowf("%6d  %s  %-7s  %s  %s", entry.Seq, render.Faint(entry.Time.Local().Format(time.DateTime)), entry.Provenance,
			render.Bold(entry.Kind).Pad(kindWidth), strings.TrimSpace(string(entry.Detail)+" "+string(entry.Payload)))
	}
	return nil
}

func printTools(out *render.Output, calls iter.Seq2[api.ToolCall, error], workspace string) error {
	table := out.Table("STARTED", "KIND", "OUTCOME", "TARGET")
	for call, err := range calls {
		if err != nil {
			return err
		}
		outcome := render.State(call.Outcome)
		if call.ExitCode != nil && *call.ExitCode != 0 {
			outcome = render.Bad(fmt.Sprintf("%s(%d)", call.Outcome, *call.ExitCode))
		} else if call.Outcome == api.ToolDenied || call.Outcome == api.ToolUnknown {
			outcome = render.Warn(string(call.Outcome))
		}
		table.Row(call.StartedAt.Local().Format(time.TimeOnly), call.Kind, outcome, progress.Target(call, workspace))
	}
	table.Print()
	return nil
}
