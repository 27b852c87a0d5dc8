package store_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
)

func insert(n int) store.Func {
	return func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO numbers VALUES (?)", n)
		return err
	}
}

func scalar[T any](t *testing.T, db *store.Store, query string) T {
	t.Helper()
	return storetest.Get(t, db, func(ctx context.Context, tx *store.Tx) (value T, err error) {
		err = tx.QueryRowContext(ctx, query).Scan(&value)
		return value, err
	})
}

func TestWaitingWritesShareACommitAndFailAlone(t *testing.T) {
	db := storetest.Open(t)
	storetest.Exec(t, db, "CREATE TABLE numbers (n INTEGER)")
	var groups, announced []int
	db.Observe(func(c store.Commit) { groups = append(groups, c.Writes) })

	refused := errors.New("refused")
	errs := make([]error, 4)
	var members sync.WaitGroup
	storetest.Write(t, db, func(context.Context, *store.Tx) error {
		for n := range errs {
			members.Go(func() {
				errs[n] = db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
					tx.AfterCommit(func() { announced = append(announced, n) })
					if err := insert(n)(ctx, tx); err != nil || n == 1 {
						return errors.Join(err, refused)
					} else if n == 2 {
						panic("a bug")
					}
					return nil
				})
			})
		}
		store.AwaitWaiting(db, len(errs))
		return nil
	})
	members.Wait()

	if !slices.Equal(groups, []int{5}) {
		t.Errorf("commits held %v writes, want one of 5", groups)
	}
	if errs[0] != nil || !errors.Is(errs[1], refused) || errs[2] == nil || errs[3] != nil {
		t.Errorf("errors = %v", errs)
	}
	if slices.Sort(announced); !slices.Equal(announced, []int{0, 3}) {
		t.Errorf("announced %v, want only those that committed", announced)
	}
	if got := scalar[string](t, db, "SELECT group_concat(n ORDER BY n) FROM numbers"); got != "0,3" {
		t.Errorf("stored %s, want 0,3", got)
	}
}

func TestWriteKeepsItsOwnContextValuesAndOutlivesCancellation(t *testing.T) {
	db := storetest.Open(t)
	storetest.Exec(t, db, "CREATE TABLE numbers (n INTEGER)")
	type caller struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), caller{}, 7))
	defer cancel()
	done := make(chan error)
	storetest.Write(t, db, func(context.Context, *store.Tx) error {
		go func() {
			done <- db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return insert(ctx.Value(caller{}).(int))(ctx, tx) })
		}()
		store.AwaitWaiting(db, 1)
		cancel()
		return nil
	})
	if err := <-done; err != nil || scalar[int](t, db, "SELECT n FROM numbers") != 7 {
		t.Errorf("the write gave %v, or ran as another caller", err)
	}
}

func TestWriterIsDurableAndReadersCannotWrite(t *testing.T) {
	db := storetest.Open(t)
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1"} {
			var got string
			if err := tx.QueryRowContext(ctx, "PRAGMA "+pragma).Scan(&got); err != nil || got != want {
				t.Errorf("%s = %q (%v), want %q", pragma, got, err, want)
			}
		}
		return nil
	})
	storetest.Exec(t, db, "CREATE TABLE numbers (n INTEGER)")
	if err := db.Read(t.Context(), insert(1)); err == nil {
		t.Error("a read transaction wrote")
	}
}

func TestFullDiskIsRefusedClearlyAndPassesByItself(t *testing.T) {
	db := storetest.Open(t)
	storetest.Exec(t, db, "CREATE TABLE blobs (b BLOB)")
	storetest.Exec(t, db, "PRAGMA max_page_count = 1")
	const grow = "INSERT INTO blobs VALUES (zeroblob(1000000))"
	err := db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, grow)
		return err
	})
	if !api.HasCode(err, api.CodeUnavailable) || !strings.Contains(err.Error(), "full") {
		t.Fatalf("on a full disk: %v", err)
	}
	storetest.Exec(t, db, "PRAGMA max_page_count = 100000")
	storetest.Exec(t, db, grow)
}

func TestDatabaseKeepsItsIdentityAndANewerOneIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?name#%41.db")
	var ids []string
	for _, statement := range []string{"SELECT 1", "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)"} {
		db, err := store.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, db.ControllerID())
		storetest.Exec(t, db, statement)
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if ids[0] == "" || ids[0] != ids[1] {
		t.Errorf("controller IDs = %q", ids)
	}
	if _, err := store.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "upgrade Firefly") {
		t.Errorf("opening a newer database: %v", err)
	}
}

func TestCheckingTheWriterIsNoCommit(t *testing.T) {
	db := storetest.Open(t)
	committed := db.Committed()
	if err := db.CheckWriter(t.Context()); err != nil {
		t.Fatal(err)
	}
	select {
	case <-committed:
		t.Error("an idle daemon would take the check for work")
	default:
	}
}
