// Package storetest gives tests a real database in a temporary directory.
package storetest

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Open returns an empty store, which closes when the test ends.
func Open(tb testing.TB) *store.Store {
	tb.Helper()
	db, err := store.Open(tb.Context(), filepath.Join(tb.TempDir(), "firefly.db"))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := db.Close(); err != nil {
			tb.Error(err)
		}
	})
	return db
}

// Write runs fn in a transaction, and fails the test unless it commits.
func Write(tb testing.TB, db *store.Store, fn store.Func) {
	tb.Helper()
	if err := db.Write(tb.Context(), fn); err != nil {
		tb.Fatal(err)
	}
}

// Exec runs one statement, as someone with the sqlite3 program might.
func Exec(tb testing.TB, db *store.Store, statement string) {
	tb.Helper()
	Write(tb, db, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, statement)
		return err
	})
}

// Get returns what fn reads, and fails the test if it cannot.
func Get[T any](tb testing.TB, db *store.Store, fn func(context.Context, *store.Tx) (T, error)) T {
	tb.Helper()
	value, err := store.Get(tb.Context(), db, fn)
	if err != nil {
		tb.Fatal(err)
	}
	return value
}
