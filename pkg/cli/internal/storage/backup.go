// Package storage is "firefly backup", "restore", "prune" and "audit".
package storage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/service"
)

type backupOptions struct {
	Force bool
	JSON  bool
}

// BackupCommand returns "firefly backup".
func BackupCommand(env *command.Env) *cobra.Command {
	var opts backupOptions
	cmd := &cobra.Command{
		Use:   "backup [flags] FILE",
		Short: "Copy the database to a file",
		Long: `Copy a consistent snapshot of the database to a file, whether or not the service
is running. The copy is checked for damage.

It holds every job, prompt and answer, so only you can read it. The config file,
the workspaces and the CLIs' own sessions are not in it.`,
		Example: `  firefly backup ~/firefly-$(date +%F).db`,
		Args:    command.Args("FILE"),
		RunE:    func(cmd *cobra.Command, args []string) error { return runBackup(cmd.Context(), env, opts, args[0]) },
	}
	cmd.Flags().BoolVar(&opts.Force, "force", false, "replace FILE if it exists")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runBackup(ctx context.Context, env *command.Env, opts backupOptions, file string) error {
	file, err := absolute(file)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name the file to write", file)
	} else if err == nil && !opts.Force {
		return fmt.Errorf("%s exists; name another file, or replace it with --force", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return fmt.Errorf("there is no folder to write %s in: %w", file, err)
	}
	backup, err := service.AskDaemonProgram[api.BackupReport](ctx, "-backup", file)
	if err != nil {
		return err
	}
	if opts.JSON {
		return env.Out.JSON(backup)
	}
	env.Out.Linef("%s", backup.Path)
	env.Hintf("Wrote %s.", mebibytes(backup.Bytes))
	return nil
}

func absolute(file string) (string, error) {
	if file == "" || file == "-" {
		return "", command.Usagef("FILE must be a file's name, since a database cannot go through a pipe")
	}
	return filepath.Abs(file)
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// RestoreCommand returns "firefly restore".
func RestoreCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "restore [flags] FILE",
		Short: "Replace the database with a backup",
		Long: `Replace the database with a backup, while the service is stopped. The file is
first checked for damage, for its format and for its audit chain. The database
that it replaces is kept in the state folder, under backups.

Work that was unfinished in the backup may have been done since, so none of it
starts by itself: running jobs become interrupted, and if any are queued the
scheduler is paused. Tokens are as they were, so revoke again any that you have
revoked since. Workspaces made since belong to no job; see "firefly orphan".`,
		Example: "  firefly stop --all\n  firefly restore ~/firefly.db",
		Args:    command.Args("FILE"),
		RunE:    func(cmd *cobra.Command, args []string) error { return runRestore(cmd.Context(), env, args[0], asJSON) },
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runRestore(ctx context.Context, env *command.Env, file string, asJSON bool) error {
	file, err := absolute(file)
	if err != nil {
		return err
	}
	report, err := service.AskDaemonProgram[api.RestoreReport](ctx, "-restore", file)
	if err != nil {
		return err
	}
	if asJSON {
		return env.Out.JSON(report)
	}
	env.Out.Linef("Restored %s, with %s.", file, render.Count(report.AuditEntries, "audit entry", "audit entries"))
	if report.Replaced != "" {
		env.Out.Linef("The database that was there is now %s", report.Replaced)
	}
	if report.Interrupted > 0 {
		env.Warnf("%s running, and now interrupted", render.Count(report.Interrupted, "job was", "jobs were"))
	}
	if report.SchedulerPaused {
		env.Warnf("waiting jobs may have run since the backup; cancel those that have, then run: firefly scheduler resume")
	}
	env.Hintf("Start the service again, and check `firefly token list` and `firefly orphan list`.")
	return nil
}
