package leases_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

func TestServiceLeavesAfterItsLastHostAndItsLastWork(t *testing.T) {
	type span struct{ from, to time.Duration }
	for name, test := range map[string]struct {
		host, work span
		busyUntil  time.Duration
	}{
		"nobody comes":           {},
		"a host without work":    {host: span{time.Second, time.Hour}, busyUntil: time.Hour},
		"work outlives its host": {host: span{time.Second, time.Minute}, work: span{2 * time.Second, time.Hour}, busyUntil: time.Hour},
		"a host outlives work":   {host: span{2 * time.Second, time.Hour}, work: span{time.Second, time.Minute}, busyUntil: time.Hour},
		"work comes just in time": {
			host: span{time.Second, time.Minute}, work: span{time.Minute + leases.Linger - 1, time.Hour}, busyUntil: time.Hour,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var hosts leases.Registry
				var committed notify.Signal
				start := time.Now()
				if test.host != (span{}) {
					time.AfterFunc(test.host.from, func() { time.AfterFunc(test.host.to-test.host.from, hosts.Hold("a")) })
				}
				time.AfterFunc(test.work.from, committed.Notify)
				time.AfterFunc(test.work.to, committed.Notify)
				err := hosts.AwaitIdle(t.Context(), leases.Work{Changed: committed.Next, Outstanding: func(context.Context) (bool, error) {
					return time.Since(start) >= test.work.from && time.Since(start) < test.work.to, nil
				}})
				if got, want := time.Since(start), test.busyUntil+leases.Linger; err != nil || got != want {
					t.Errorf("left after %v (%v), want %v", got, err, want)
				}
			})
		})
	}
}
