package storage

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// AuditCommand returns "firefly audit".
func AuditCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "audit",
		Short: "Export or check the audit trail",
		Long: `The audit trail records every request, change of state and tool call. Each
entry's hash covers the one before it. "firefly job audit" shows one job's part.`,
		Example: `  firefly audit verify && firefly audit export > audit.jsonl`,
	}, exportCommand(env), verifyCommand(env))
}

func exportCommand(env *command.Env) *cobra.Command {
	var after uint64
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the audit trail as JSON Lines",
		Long: `Print the audit trail with its payloads, oldest first, one JSON object to a line.
The export ends at the entry that was the newest when it began. It holds every
prompt and answer, so keep it private.`,
		Example: `  firefly audit export > audit.jsonl
  firefly audit export --after "$(tail -n 1 audit.jsonl | jq .seq)" >> audit.jsonl`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runExport(cmd.Context(), env, after) },
	}
	cmd.Flags().Uint64Var(&after, "after", 0, "start after the entry numbered `SEQ`")
	cmd.Flags().Bool("json", false, "print JSON, as this command always does")
	return cmd
}

func runExport(ctx context.Context, env *command.Env, after uint64) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	for entry, err := range c.Audit(ctx, api.Page{After: strconv.FormatUint(after, 10)}) {
		if err != nil {
			return err
		}
		if err := env.Out.JSON(entry); err != nil {
			return err
		}
	}
	return nil
}

func verifyCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no audit entry was changed",
		Long: `Check every entry's hash and payload, and name the first that does not match. The
exit status is 1 if there is one.

Whoever can write the database can also rewrite the whole chain, or cut off its
end. To detect that, keep the printed hash elsewhere, and look for it later in
an export.`,
		Example: `  firefly audit verify`,
		Args:    command.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runVerify(cmd.Context(), env, asJSON) },
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runVerify(ctx context.Context, env *command.Env, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	report, err := c.VerifyAudit(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		err = env.Out.JSON(report)
	} else if report.Intact {
		env.Out.Linef("The audit trail is %s: %s, head %s", render.Good("intact"), render.Count(report.Entries, "entry", "entries"), cmp.Or(report.Head, "none"))
	}
	if !report.Intact {
		return fmt.Errorf("the audit trail is broken at entry %d: %s; if the database is damaged, put back a backup with `firefly restore FILE`", report.BrokenAt, report.Problem)
	}
	return err
}
