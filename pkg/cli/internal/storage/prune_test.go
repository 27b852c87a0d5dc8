package storage

import (
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
)

func TestDateIsReadAsTypedOrRefused(t *testing.T) {
	zone := time.FixedZone("", 2*60*60)
	day := time.Date(2026, time.March, 4, 0, 0, 0, 0, zone)
	now := day.AddDate(0, 0, 30)
	for _, text := range []string{
		"2026-03-04", " 2026-3-4\n", "2026/03/04", "20260304", "4 mar 2026", "March 4, 2026",
		"2026-03-04 00:00", "2026-03-03t22:00:00z", "2026-03-04T01:00:00.000+03:00", "30d", "720h ago", "30D", "43200m",
	} {
		if got, err := command.ParsePast("--before", text, now); err != nil || !got.Equal(day) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "03/04/2026", "2026-02-30", "0", "30", "-30d", "soon", "6M", "6 M ago", "1.5M", "1M15d", "6M,"} {
		if got, err := command.ParsePast("--before", text, now); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
