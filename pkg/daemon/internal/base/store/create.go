package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
)

// create makes a database that has no tables yet. The file gets its name only once
// it has a first page, so an empty file is always damage, and never a first start that was cut off.
func create(ctx context.Context, path string) error {
	partial := path + ".new"
	// The log of a database that has been deleted would be replayed into this one.
	for _, leftover := range []string{partial, partial + "-wal", partial + "-shm", partial + "-journal", path + "-wal", path + "-shm"} {
		if err := os.Remove(leftover); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// Shrink needs auto_vacuum, which can be chosen only before the first table.
	db, err := sql.Open("sqlite3", dsn(partial, "_auto_vacuum=incremental&_journal_mode=WAL"))
	if err != nil {
		return err
	}
	if err := errors.Join(db.PingContext(ctx), db.Close()); err != nil {
		return err
	}
	return Rename(partial, path)
}
