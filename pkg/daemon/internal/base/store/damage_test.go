package store_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func wantRestoreAdvice(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "firefly restore") {
		t.Errorf("%s gave %v", what, err)
	}
}

func TestTruncatedDatabaseIsRefusedAndItsLogKept(t *testing.T) {
	for _, length := range []int64{0, 1, 100, 4096, 20_000} {
		path := filepath.Join(t.TempDir(), "firefly.db")
		db, err := store.Open(t.Context(), path)
		assert.NoError(t, err)
		assert.NoError(t, db.Close())
		assert.NoError(t, os.Truncate(path, length))
		assert.NoError(t, os.WriteFile(path+"-wal", []byte("the last commits"), 0o600))

		_, err = store.Open(t.Context(), path)
		wantRestoreAdvice(t, "opening", err)
		_, err = store.Copy(t.Context(), path, path+".copy")
		wantRestoreAdvice(t, "copying", err)
		left, err := os.Stat(path)
		assert.NoError(t, err)
		if log, _ := os.ReadFile(path + "-wal"); left.Size() != length || string(log) != "the last commits" {
			t.Errorf("of %d bytes there are now %d, and the log is %q", length, left.Size(), log)
		}
	}
}

func TestDamageUnderAnOpenStoreNamesRestore(t *testing.T) {
	db := storetest.Open(t)
	storetest.Exec(t, db, "CREATE TABLE filler AS SELECT zeroblob(4000000) AS data")
	_, err := db.Shrink(t.Context()) // which empties the log
	assert.NoError(t, err)
	report, err := db.Check(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, os.Truncate(report.Path, 0))

	if report, err := db.Check(t.Context()); err != nil || report.Problem == "" {
		t.Errorf("the check gave %+v, %v", report, err)
	}
	// The row is larger than SQLite's cache.
	read := func(ctx context.Context, tx *store.Tx) error {
		return tx.QueryRowContext(ctx, "SELECT data FROM filler").Scan(new([]byte))
	}
	wantRestoreAdvice(t, "a read", db.Read(t.Context(), read))
	wantRestoreAdvice(t, "a write", db.Write(t.Context(), read))
}

func TestFirstStartThatWasCutOffStartsAgain(t *testing.T) {
	for _, leftover := range []string{".new", ".new-journal", "-wal"} {
		path := filepath.Join(t.TempDir(), "firefly.db")
		assert.NoError(t, os.WriteFile(path+leftover, nil, 0o600))
		db, err := store.Open(t.Context(), path)
		assert.NoError(t, err)
		assert.NoError(t, db.Close())
		if files, _ := filepath.Glob(path + "*"); len(files) != 1 {
			t.Errorf("after %s, the files are %q", leftover, files)
		}
	}
}
