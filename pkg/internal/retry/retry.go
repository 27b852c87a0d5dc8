// Package retry is the one policy by which Firefly tries something again: after a pause
// that doubles from 20 milliseconds to 2 seconds, and never after a [Permanent] error.
package retry

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 2 * time.Second
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that no further try can mend.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether err has been marked by [Permanent].
func IsPermanent(err error) bool {
	_, marked := errors.AsType[permanentError](err)
	return marked
}

// IsOutage reports whether err says that a service or a disk is unavailable for now.
func IsOutage(err error) bool { return api.HasCode(err, api.CodeUnavailable) }

// Pause is how long to wait after a failure that so many others came before. It is for a
// caller that stores its count, and that has bounds of its own.
func Pause(first, longest time.Duration, earlier int) time.Duration {
	pauses := retry.WithCappedDuration(longest, retry.NewExponential(first))
	for {
		pause, _ := pauses.Next() // it never stops
		if earlier--; earlier < 0 || pause == longest {
			return pause
		}
	}
}

// Backoff paces a run of failures. The zero value follows a success.
type Backoff struct {
	failures int
	logged   string
}

// Next returns a channel that receives when it is time for the next try.
func (b *Backoff) Next() <-chan time.Time {
	b.failures++
	return time.After(Pause(firstPause, longestPause, b.failures-1))
}

// After is [Backoff.Next] for a loop that has other reasons to wake too. It logs each new
// error as the failure of a step, such as "relay messages". After a success it never receives.
func (b *Backoff) After(ctx context.Context, log *slog.Logger, step string, err error) <-chan time.Time {
	if err == nil {
		*b = Backoff{}
		return nil
	}
	if ctx.Err() == nil && err.Error() != b.logged {
		b.logged = err.Error()
		log.WarnContext(ctx, "cannot "+step+", and will try again", "error", err)
	}
	return b.Next()
}

// Persist repeats a step until it succeeds, fails for good or ctx ends, and returns its last error.
func Persist(ctx context.Context, log *slog.Logger, step string, try func() error) error {
	var backoff Backoff
	for {
		err := try()
		if err == nil || IsPermanent(err) {
			return err
		}
		select {
		case <-backoff.After(ctx, log, step, err):
		case <-ctx.Done():
			return err
		}
	}
}

// ThroughOutage repeats a call for as long as it meets an outage, or until ctx ends. The
// error is then the outage's, which names what was unavailable, and also the context's.
func ThroughOutage[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var backoff Backoff
	for {
		answer, err := call()
		if !IsOutage(err) {
			return answer, err
		}
		select {
		case <-backoff.Next():
		case <-ctx.Done():
			return answer, abandonedError{err, ctx.Err()}
		}
	}
}

type abandonedError struct{ outage, ended error }

func (e abandonedError) Error() string   { return e.outage.Error() }
func (e abandonedError) Unwrap() []error { return []error{e.outage, e.ended} }
