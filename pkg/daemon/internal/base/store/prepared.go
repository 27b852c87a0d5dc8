package store

import (
	"context"
	"database/sql"
	"errors"
)

// preparedConn is the writer's connection. It compiles each write once, which
// the driver's own cache will not do while foreign keys are on. The statements
// are the program's constants, so there is a fixed number of them.
type preparedConn struct {
	*sql.Conn
	statements map[string]*sql.Stmt
}

func newPreparedConn(conn *sql.Conn) *preparedConn {
	return &preparedConn{Conn: conn, statements: map[string]*sql.Stmt{}}
}

// ExecContext takes one statement, and no pragma: most of those act as they are compiled.
func (c *preparedConn) ExecContext(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	statement, known := c.statements[query]
	if !known {
		if statement, err = c.PrepareContext(ctx, query); err != nil {
			return nil, err
		}
		c.statements[query] = statement
	}
	return statement.ExecContext(ctx, args...)
}

func (c *preparedConn) pragma(ctx context.Context, setting string) error {
	_, err := c.Conn.ExecContext(ctx, "PRAGMA "+setting)
	return err
}

func (c *preparedConn) Close() (err error) {
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.Conn.Close())
}
