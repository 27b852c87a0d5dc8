package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
)

// BackupDir is where copies of the database at path are kept.
func BackupDir(path string) string { return filepath.Join(filepath.Dir(path), "backups") }

// Copy writes one consistent snapshot of the database at from, which may be in
// use and is only read, as the single file to. That appears whole and checked for
// damage, or not at all. Copy returns the snapshot's format version.
func Copy(ctx context.Context, from, to string) (format int64, err error) {
	if err := checkLength(from); err != nil {
		return 0, explainDamage(err)
	}
	partial, err := os.CreateTemp(filepath.Dir(to), "."+filepath.Base(to)+".*")
	if err != nil {
		return 0, err
	}
	defer os.Remove(partial.Name()) //nolint:errcheck // after the rename there is nothing to remove
	defer partial.Close()
	if format, err = copyChecked(ctx, from, partial.Name()); err != nil {
		return 0, explainDamage(err)
	}
	if err := partial.Sync(); err != nil {
		return 0, err
	}
	return format, Rename(partial.Name(), to)
}

// Rename moves a file within its file system, durably.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(to))
}

func copyChecked(ctx context.Context, from, to string) (int64, error) {
	source, err := sql.Open("sqlite3", dsn(from, readOnly))
	if err != nil {
		return 0, err
	}
	defer source.Close()
	target, err := sql.Open("sqlite3", dsn(to, "mode=rw"))
	if err != nil {
		return 0, err
	}
	defer target.Close()
	err = withConn(ctx, source, func(from *sqlite3.SQLiteConn) error {
		return withConn(ctx, target, func(to *sqlite3.SQLiteConn) error { return copyPages(from, to) })
	})
	if err != nil {
		return 0, err
	}
	// Without a write-ahead log, the copy can be read from a folder that cannot be written.
	if _, err := target.ExecContext(ctx, "PRAGMA journal_mode = DELETE"); err != nil {
		return 0, err
	}
	var verdict string
	if err := target.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil {
		return 0, err
	}
	if verdict != "ok" {
		return 0, damage(verdict)
	}
	return storedFormat(ctx, target)
}

func withConn(ctx context.Context, db *sql.DB, use func(*sqlite3.SQLiteConn) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error { return use(driver.(*sqlite3.SQLiteConn)) })
}

// copyPages takes one step, since each write to the source would start smaller ones over. Writers do not wait for it.
func copyPages(from, to *sqlite3.SQLiteConn) error {
	backup, err := to.Backup("main", from, "main")
	if err != nil {
		return err
	}
	done, err := backup.Step(-1)
	if err == nil && !done {
		err = errors.New("another program has it locked")
	}
	return cmp.Or(err, backup.Finish())
}
