package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// onFile does the work of "firefly backup" or "firefly restore", which must also work when no
// daemon can start. It prints the outcome as JSON, or the failure as text, and returns the exit status.
func onFile[T any](work func(context.Context, paths.Paths, string) (T, error), file string) int {
	syscall.Umask(0o077)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	where, err := paths.FromEnv()
	if err == nil {
		var outcome T
		if outcome, err = work(ctx, where, file); err == nil {
			err = json.NewEncoder(os.Stdout).Encode(outcome)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// backup only reads the database, so it needs neither the owner lock nor a running daemon.
func backup(ctx context.Context, where paths.Paths, file string) (api.BackupReport, error) {
	if _, err := os.Stat(where.Database()); errors.Is(err, fs.ErrNotExist) {
		return api.BackupReport{}, fmt.Errorf("there is no database at %s; Firefly has not run yet", where.Database())
	}
	if isLiveDatabase(where, file) {
		return api.BackupReport{}, fmt.Errorf("%s is the database itself; name another file", file)
	}
	format, err := store.Copy(ctx, where.Database(), file)
	if err != nil {
		return api.BackupReport{}, fmt.Errorf("cannot copy %s to %s: %w", where.Database(), file, err)
	}
	written, err := os.Stat(file)
	if err != nil {
		return api.BackupReport{}, err
	}
	return api.BackupReport{Path: file, Bytes: written.Size(), Format: format}, nil
}

// databaseSuffixes name the files that SQLite keeps a database in.
func databaseSuffixes() []string { return []string{"", "-wal", "-shm"} }

func isLiveDatabase(where paths.Paths, file string) bool {
	named, err := os.Stat(file)
	return err == nil && slices.ContainsFunc(databaseSuffixes(), func(suffix string) bool {
		live, err := os.Stat(where.Database() + suffix)
		return err == nil && os.SameFile(named, live)
	})
}
