package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/journal"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// restore checks and prepares a copy of file, and only then puts it in the database's place.
func restore(ctx context.Context, where paths.Paths, file string) (report api.RestoreReport, err error) {
	if info, err := os.Stat(file); err != nil {
		return report, err
	} else if !info.Mode().IsRegular() || isLiveDatabase(where, file) {
		return report, fmt.Errorf("%s is no backup; name a file that `firefly backup` wrote", file)
	}
	if err := where.Create(); err != nil {
		return report, err
	}
	owner := &daemon{paths: where}
	defer func() { err = errors.Join(err, owner.close()) }()
	if err := owner.lock(); err != nil {
		return report, fmt.Errorf("the service must be stopped first: %w", err)
	}

	staging := filepath.Join(where.State, "restoring")
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	staged := filepath.Join(staging, filepath.Base(where.Database()))
	if report, err = stage(ctx, where, file, staged); err != nil {
		return report, fmt.Errorf("cannot restore %s, and nothing was changed: %w", file, err)
	}
	report.Replaced, err = replace(where.Database(), staged)
	return report, err
}

// stage makes staged a sound database of today's format, with nothing in it that would run by itself.
func stage(ctx context.Context, where paths.Paths, file, staged string) (report api.RestoreReport, err error) {
	if format, err := store.Copy(ctx, file, staged); err != nil {
		return report, err
	} else if format == 0 {
		return report, errors.New("it is not a Firefly database")
	}
	// The parts are wired but never started, so that jobs change through their usual hooks.
	d := &daemon{paths: where, log: slog.New(slog.DiscardHandler), serving: ctx}
	d.settings.Store(new(config.Default()))
	defer func() { err = errors.Join(err, d.close()) }()
	if d.store, err = store.Open(ctx, staged); err != nil {
		return report, err
	}
	d.onClose(d.store.Close)
	chain, err := audit.Verify(ctx, d.store)
	if err != nil {
		return report, err
	}
	if !chain.Intact {
		return report, fmt.Errorf("its audit trail is broken: %s; run `firefly restore` with an earlier backup", chain.Problem)
	}
	if err := journal.Rewind(where.JournalCursor(), d.store.ControllerID(), chain.Entries); err != nil {
		return report, err
	}
	d.wire()
	return store.Change(ctx, d.store, func(ctx context.Context, tx *store.Tx) (api.RestoreReport, error) {
		return d.holdRestoredWork(ctx, tx, chain)
	})
}

// holdRestoredWork keeps work from being repeated: what the backup has as running or waiting may since have been done.
func (d *daemon) holdRestoredWork(ctx context.Context, tx *store.Tx, chain api.AuditReport) (api.RestoreReport, error) {
	report, actor := api.RestoreReport{AuditEntries: chain.Entries}, auth.Owner().ID
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "database.restore", Actor: actor}); err != nil {
		return report, err
	}
	live, err := jobs.Live(ctx, tx)
	if err != nil {
		return report, err
	}
	report.Interrupted = len(live)
	for _, job := range live {
		if _, err := d.queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: jobs.ErrLost("a backup from while it ran was restored")}); err != nil {
			return report, err
		}
	}
	if err := d.queue.CancelAbandoned(ctx, tx); err != nil {
		return report, err
	}
	if report.SchedulerPaused, err = jobs.Outstanding(ctx, tx); err != nil || !report.SchedulerPaused {
		return report, err
	}
	return report, d.scheduler.SetState(ctx, tx, api.Scheduler{Paused: true}, actor)
}

// replace keeps the database's files as they are, since it may be too damaged to
// copy. The database's own name never goes missing, or a start would make an empty one.
func replace(database, staged string) (kept string, err error) {
	if _, err := os.Stat(database); !errors.Is(err, fs.ErrNotExist) {
		if kept, err = keep(database); err != nil {
			return "", fmt.Errorf("keep the present database: %w", err)
		}
	}
	// The old log would be replayed into the new database.
	for _, suffix := range databaseSuffixes()[1:] {
		if err := os.Remove(database + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return kept, err
		}
	}
	return kept, store.Rename(staged, database)
}

func keep(database string) (string, error) {
	if err := os.MkdirAll(store.BackupDir(database), 0o700); err != nil {
		return "", err
	}
	kept := filepath.Join(store.BackupDir(database), time.Now().UTC().Format("replaced-20060102T150405.000Z.db"))
	if err := os.Link(database+"-wal", kept+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return kept, os.Link(database, kept)
}
