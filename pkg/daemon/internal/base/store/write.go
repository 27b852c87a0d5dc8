package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// maxGroup bounds how long the first member of a group waits for its commit.
const maxGroup = 64

// Commit describes one group's commit.
type Commit struct {
	Writes   int
	Duration time.Duration
}

// write is one member of a group. Whoever commits the group sets err, then closes done.
type write struct {
	fn   func(*Tx) error
	tx   *Tx
	err  error
	done chan struct{}
}

// Observe has fn told of each commit. It must not block.
func (s *Store) Observe(fn func(Commit)) {
	s.turn <- struct{}{}
	s.observe = fn
	<-s.turn
}

// CheckWriter waits for a turn to write, and takes no commit to show that it came.
func (s *Store) CheckWriter(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		<-s.turn
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for the database's writer: %w", ctx.Err())
	}
}

// Write runs fn in a transaction, and returns once that is durable or rolled
// back. Writes run one at a time, possibly on another caller's goroutine, and
// see those before them. Once begun, a write does not give up with ctx, so its
// error always tells whether it took effect.
func (s *Store) Write(ctx context.Context, fn Func) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	w := &write{fn: func(tx *Tx) error { return fn(ctx, tx) }, done: make(chan struct{})}
	s.mu.Lock()
	s.waiting = append(s.waiting, w)
	s.mu.Unlock()
	for {
		select {
		case <-w.done:
			return w.err
		case s.turn <- struct{}{}:
			select {
			case <-w.done:
			default:
				s.commitGroup(ctx)
			}
			<-s.turn
		}
	}
}

func (s *Store) nextWaiting() *write {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		return nil
	}
	w := s.waiting[0]
	s.waiting[0], s.waiting = nil, s.waiting[1:]
	return w
}

// commitGroup keeps taking members until none waits, so that those who arrive
// while it works share its one sync.
func (s *Store) commitGroup(ctx context.Context) {
	start := time.Now()
	var group []*write
	err := s.exec(ctx, "BEGIN IMMEDIATE")
	for w := s.nextWaiting(); w != nil; w = s.nextWaiting() {
		group = append(group, w)
		if err == nil {
			err = s.apply(ctx, w)
		}
		if err != nil || len(group) == maxGroup {
			break
		}
	}
	if err == nil {
		err = s.exec(ctx, "COMMIT")
	}
	if err != nil {
		_ = s.exec(ctx, "ROLLBACK") // fails only if SQLite has already rolled back
	} else {
		s.observe(Commit{Writes: len(group), Duration: time.Since(start)})
		defer s.committed.Notify()
	}
	for _, w := range group {
		w.finish(err)
	}
}

// apply runs one member. It returns an error only if the whole group is lost.
func (s *Store) apply(ctx context.Context, w *write) error {
	if err := s.exec(ctx, "SAVEPOINT member"); err != nil {
		return err
	}
	w.tx = newTx(s.conn)
	if w.err = w.run(); w.err != nil {
		if err := s.exec(ctx, "ROLLBACK TO member"); err != nil {
			return errors.Join(w.err, err)
		}
	}
	return s.exec(ctx, "RELEASE member")
}

// run keeps a member's panic from stranding the others.
func (w *write) run() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", cause, debug.Stack())
		}
	}()
	return w.fn(w.tx)
}

// finish gives a lost group's error even to a member that was refused, since
// the refusal may have rested on another member's write.
func (w *write) finish(groupErr error) {
	defer close(w.done)
	if groupErr != nil {
		w.err = groupErr
	}
	if failure, ok := errors.AsType[sqlite3.Error](w.err); ok && outOfRoom(failure) {
		w.err = api.Errorf(api.CodeUnavailable, "the disk that holds Firefly's state is full; free some space, then try again")
	}
	if w.err = explainDamage(w.err); w.err == nil {
		for _, fn := range w.tx.afterCommit {
			fn()
		}
	}
}

// outOfRoom covers a user's quota too, and the files beside the database, for which SQLite reports an I/O error.
func outOfRoom(failure sqlite3.Error) bool {
	return failure.Code == sqlite3.ErrFull || failure.SystemErrno == syscall.ENOSPC || failure.SystemErrno == syscall.EDQUOT
}

func (s *Store) exec(ctx context.Context, statement string) error {
	_, err := s.conn.ExecContext(ctx, statement)
	return err
}
