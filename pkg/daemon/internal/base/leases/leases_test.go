package leases_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
)

func TestLeaseLapsesOneGraceAfterItsLastHolder(t *testing.T) {
	for name, test := range map[string]struct {
		host func(*leases.Registry)
		want time.Duration
	}{
		"never taken up after a restart": {func(*leases.Registry) {}, leases.Grace},
		"held for an hour": {func(r *leases.Registry) {
			time.AfterFunc(time.Hour, r.Hold("a"))
		}, time.Hour + leases.Grace},
		"taken up again within the grace": {func(r *leases.Registry) {
			time.AfterFunc(leases.Grace-time.Second, func() { time.AfterFunc(time.Minute+time.Second, r.Hold("a")) })
		}, time.Minute + 2*leases.Grace},
		"one of two holders leaves twice": {func(r *leases.Registry) {
			release := r.Hold("a")
			time.AfterFunc(time.Minute, r.Hold("a"))
			release()
			release()
		}, time.Minute + leases.Grace},
		"only another host comes and goes": {func(r *leases.Registry) {
			time.AfterFunc(leases.Grace/2, r.Hold("b"))
		}, leases.Grace},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var registry leases.Registry
				start := time.Now()
				test.host(&registry)
				if err := registry.AwaitLapse(t.Context(), "a"); err != nil {
					t.Fatal(err)
				}
				if got := time.Since(start); got != test.want {
					t.Errorf("lapsed after %v, want %v", got, test.want)
				}
			})
		})
	}
}
