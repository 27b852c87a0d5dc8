package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

func newMigrator(db *sql.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectSQLite3, db, files)
}

// migrate brings the database at path up to date through writer, which must not have connected
// yet: a newer database is refused before anything has written to it, and an older one is copied first.
func migrate(ctx context.Context, path string, writer *sql.DB) error {
	migrator, err := newMigrator(writer)
	if err != nil {
		return err
	}
	sources := migrator.ListSources()
	stored, err := formatOf(ctx, path)
	switch known := sources[len(sources)-1].Version; {
	case err != nil || stored == known:
		return err
	case stored > known:
		return fmt.Errorf("its format is version %d, and this Firefly knows only up to %d; upgrade Firefly", stored, known)
	case stored > 0:
		if err := keepCopy(ctx, path, stored); err != nil {
			return fmt.Errorf("back it up before changing its format: %w", err)
		}
	}
	_, err = migrator.Up(ctx)
	return err
}

// keepCopy keeps one copy for each format, so that a migration that keeps failing does not fill the disk.
func keepCopy(ctx context.Context, path string, format int64) error {
	if err := os.MkdirAll(BackupDir(path), 0o700); err != nil {
		return err
	}
	_, err := Copy(ctx, path, filepath.Join(BackupDir(path), fmt.Sprintf("format-%d.db", format)))
	return err
}

// formatOf only reads. It returns 0 if the database has no tables yet.
func formatOf(ctx context.Context, path string) (int64, error) {
	db, err := sql.Open("sqlite3", dsn(path, readOnly))
	if err != nil {
		return 0, err
	}
	defer db.Close()
	return storedFormat(ctx, db)
}

// storedFormat does not ask goose, which would create its table in a database that lacks it.
func storedFormat(ctx context.Context, db *sql.DB) (format int64, err error) {
	var versioned bool
	err = db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name = 'goose_db_version'").Scan(&versioned)
	if err == nil && versioned {
		err = db.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM goose_db_version").Scan(&format)
	}
	return format, err
}
