package retry_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

func TestPersistBacksOffLogsOnceAndStopsAtAPermanentError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		tries, began := 0, time.Now()
		err := retry.Persist(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), "water the plants", func() error {
			if tries++; tries <= 100 {
				return errors.New("no water")
			}
			return retry.Permanent(errors.New("no plants"))
		})
		// The first seven pauses come to 2.54 seconds, and the rest are capped.
		if took := time.Since(began); !retry.IsPermanent(err) || took != 2540*time.Millisecond+93*2*time.Second {
			t.Errorf("got %v after %s", err, took)
		}
		if strings.Count(log.String(), "cannot water the plants") != 1 {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}

func TestAnOutageThatOutlastsItsCallerIsStillNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := retry.ThroughOutage(ctx, func() (int, error) { return 0, api.Errorf(api.CodeUnavailable, "the spawner is away") })
		if err.Error() != "the spawner is away" || !retry.IsOutage(err) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
