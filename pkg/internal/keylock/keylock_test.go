package keylock_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/keylock"
)

func TestAKeyHasOneHolderAndBlocksNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks keylock.Locks
		try := func(key string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := locks.Lock(ctx, key)
			return err
		}
		unlock, err := locks.Lock(t.Context(), "a")
		if err := errors.Join(err, try("b")); err != nil {
			t.Fatal(err)
		}
		if err := try("a"); !errors.Is(err, context.DeadlineExceeded) || !locks.Held("a") || locks.Held("c") {
			t.Fatalf("a second holder got %v", err)
		}
		time.AfterFunc(time.Second, unlock)
		if err := try("a"); err != nil {
			t.Fatalf("a waiter got %v after the release", err)
		}
	})
}
