// Package store owns the database: its connections, its migrations and its
// transactions. Tables and SQL belong to the domain packages.
//
// There is one writer. It commits whatever is waiting as a group, each member
// in a savepoint, and acknowledges nothing before the commit is on disk.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"sync"

	_ "github.com/mattn/go-sqlite3" // registers the driver

	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

const (
	// readConnections bounds concurrent reads, and with it SQLite's page caches.
	readConnections   = 4
	busyTimeoutMillis = "5000"
	readOnly          = "mode=ro"
)

// Store is an open database.
type Store struct {
	path    string
	id      string
	readers *sql.DB
	writers *sql.DB

	// turn is held by the one goroutine that is using conn to commit a group.
	turn    chan struct{}
	conn    *preparedConn
	observe func(Commit)

	mu      sync.Mutex
	waiting []*write

	committed notify.Signal
}

// Open opens or creates the database at path, and brings its format up to date.
// The caller must hold the owner lock.
func Open(ctx context.Context, path string) (*Store, error) {
	s := &Store{path: path, turn: make(chan struct{}, 1), observe: func(Commit) {}}
	if err := s.open(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", path, explainDamage(err)), s.Close())
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, path string) (err error) {
	if err = checkLength(path); errors.Is(err, fs.ErrNotExist) {
		err = create(ctx, path)
	}
	if err != nil {
		return err
	}
	if s.writers, err = sql.Open("sqlite3", dsn(path, "_journal_mode=WAL&_txlock=immediate&_secure_delete=FAST")); err != nil {
		return err
	}
	if err := migrate(ctx, path, s.writers); err != nil {
		return err
	}
	conn, err := s.writers.Conn(ctx)
	if err != nil {
		return err
	}
	s.conn = newPreparedConn(conn)
	// A savepoint's journal is needed only until the commit, so it stays off the disk.
	if err := s.conn.pragma(ctx, "temp_store = MEMORY"); err != nil {
		return err
	}
	if s.readers, err = sql.Open("sqlite3", dsn(path, "_query_only=true")); err != nil {
		return err
	}
	s.readers.SetMaxOpenConns(readConnections)
	s.readers.SetMaxIdleConns(readConnections)
	return s.conn.QueryRowContext(ctx, "SELECT id FROM controller").Scan(&s.id)
}

func dsn(path, options string) string {
	const common = "&_synchronous=FULL&_foreign_keys=on&_stmt_cache_size=128&_busy_timeout=" + busyTimeoutMillis
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options + common}).String()
}

// ControllerID names this database. Spawners and nodes key what they hold by it.
func (s *Store) ControllerID() string { return s.id }

// Committed returns a channel that the next commit closes.
func (s *Store) Committed() <-chan struct{} { return s.committed.Next() }

// Close waits for the commit under way, and closes the database.
func (s *Store) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	var errs []error
	if s.readers != nil {
		errs = append(errs, s.readers.Close())
	}
	if s.conn != nil {
		errs = append(errs, s.conn.Close())
	}
	if s.writers != nil {
		errs = append(errs, s.writers.Close())
	}
	return errors.Join(errs...)
}
