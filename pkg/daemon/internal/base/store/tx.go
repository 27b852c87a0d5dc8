package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// querier is what generated queries need of a connection.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Tx is a transaction. It must not stay open across a process or network call.
type Tx struct {
	querier
	// Now is the time of everything that the transaction records.
	Now time.Time

	afterCommit []func()
}

// Func is the body of a transaction. Its context is never canceled, because
// SQLite would interrupt the whole connection, and with it the rest of the group.
type Func func(ctx context.Context, tx *Tx) error

func newTx(conn querier) *Tx {
	return &Tx{querier: conn, Now: Time(Stamp(time.Now()))}
}

// AfterCommit runs fn once the write is durable, and never if it is rolled back.
// Such functions run one at a time, in commit order. They must not block or write.
func (tx *Tx) AfterCommit(fn func()) { tx.afterCommit = append(tx.afterCommit, fn) }

// Read runs fn on one consistent snapshot.
func (s *Store) Read(ctx context.Context, fn Func) (err error) {
	conn, err := s.readers.Conn(ctx)
	if err != nil {
		return explainDamage(err)
	}
	defer conn.Close()
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, "BEGIN"); err != nil {
		return err
	}
	defer func() {
		if _, endErr := conn.ExecContext(ctx, "ROLLBACK"); endErr != nil {
			err = errors.Join(err, endErr)
		}
	}()
	return explainDamage(fn(ctx, newTx(conn)))
}

// Get is [Store.Read] for a function that returns a value.
func Get[T any](ctx context.Context, s *Store, fn func(context.Context, *Tx) (T, error)) (T, error) {
	return valueOf(ctx, s.Read, fn)
}

// Change is [Store.Write] for a function that returns a value.
func Change[T any](ctx context.Context, s *Store, fn func(context.Context, *Tx) (T, error)) (T, error) {
	return valueOf(ctx, s.Write, fn)
}

func valueOf[T any](ctx context.Context, run func(context.Context, Func) error, fn func(context.Context, *Tx) (T, error)) (T, error) {
	var value T
	err := run(ctx, func(ctx context.Context, tx *Tx) (err error) {
		value, err = fn(ctx, tx)
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return value, nil
}
