package grace_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/grace"
)

func TestAStepOutlastsItsCallerByThePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gone := errors.New("the caller has gone")
		ctx, cancel := context.WithCancelCause(t.Context())
		extended, release := grace.Extend(ctx, time.Minute)
		defer release()
		cancel(gone)
		start := time.Now()
		<-extended.Done()
		if took := time.Since(start); took != time.Minute || !errors.Is(context.Cause(extended), gone) {
			t.Errorf("the step ended after %s with %v, want a minute and the caller's cause", took, context.Cause(extended))
		}
	})
}
