package store

import (
	"context"
	"errors"
)

// Shrink gives the room of deleted rows back to the file system, a few megabytes
// to a transaction, and returns how much that was.
func (s *Store) Shrink(ctx context.Context) (freed int64, err error) {
	for {
		step, err := Change(ctx, s, releasePages)
		if err != nil {
			return freed, err
		}
		if step == 0 {
			return freed, s.truncateLog(ctx)
		}
		freed += step
	}
}

func releasePages(ctx context.Context, tx *Tx) (freed int64, err error) {
	var pageSize int64
	if err := tx.QueryRowContext(ctx, "PRAGMA page_size").Scan(&pageSize); err != nil {
		return 0, err
	}
	// Each row that is fetched releases one page.
	pages, err := tx.QueryContext(ctx, "PRAGMA incremental_vacuum(1000)")
	if err != nil {
		return 0, err
	}
	defer pages.Close()
	for pages.Next() {
		freed += pageSize
	}
	return freed, pages.Err()
}

// truncateLog empties the write-ahead log. If a reader is in the way, it soon gives up,
// since writes wait meanwhile; a later checkpoint then shrinks the file.
func (s *Store) truncateLog(ctx context.Context) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	ctx = context.WithoutCancel(ctx)
	return errors.Join(
		s.conn.pragma(ctx, "busy_timeout = 200"),
		s.conn.pragma(ctx, "wal_checkpoint(TRUNCATE)"),
		s.conn.pragma(ctx, "busy_timeout = "+busyTimeoutMillis),
	)
}
