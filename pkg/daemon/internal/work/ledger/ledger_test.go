package ledger

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestHoursAreSummedAcrossPrincipalsAndModels(t *testing.T) {
	start := hourOf(time.Date(2027, time.May, 1, 12, 0, 0, 0, time.UTC))
	storetest.Write(t, storetest.Open(t), func(ctx context.Context, tx *store.Tx) error {
		for n := range 12 {
			tx.Now = start.Add(time.Duration(n/4-1) * time.Hour)
			assert.NoError(t, Add(ctx, tx, Entry{Principal: fmt.Sprint("p", n%2), Model: fmt.Sprint(n), Ends: true, Usage: api.Usage{InputTokens: int64(n)}}))
		}
		for principal, want := range map[string]string{"": "0s:4:22 1h0m0s:4:38", "p1": "0s:2:12 1h0m0s:2:20"} {
			report, err := Report(ctx, tx, principal, start, api.ByHour)
			assert.NoError(t, err)
			var got []string
			for _, row := range report.Rows {
				hour, err := time.Parse(time.RFC3339, row.Key)
				assert.NoError(t, err)
				got = append(got, fmt.Sprintf("%s:%d:%d", hour.Sub(start), row.Requests, row.Usage.InputTokens))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("for %q, got %q, want %q", principal, got, want)
			}
		}
		return nil
	})
}

func TestReportFromAnyHourAgreesWithTheHours(t *testing.T) {
	const hours = 60
	start := hourOf(time.Date(2027, time.May, 1, 7, 0, 0, 0, time.UTC))
	storetest.Write(t, storetest.Open(t), func(ctx context.Context, tx *store.Tx) error {
		for n := range 3 * hours {
			tx.Now = start.Add(time.Duration(n/3) * time.Hour)
			usage := api.Usage{InputTokens: int64(n), CachedInputTokens: 1, CacheWriteTokens: 2, OutputTokens: 3, ReasoningTokens: 4, Partial: n%7 == 0}
			assert.NoError(t, Add(ctx, tx, Entry{Principal: fmt.Sprint("p", n%2), Model: fmt.Sprint(n % 5), Ends: true, Usage: usage}))
		}
		for skipped := range hours + 1 {
			for _, principal := range []string{"", "p1"} {
				since := start.Add(time.Duration(skipped) * time.Hour)
				want, err := Report(ctx, tx, principal, since, api.ByHour)
				assert.NoError(t, err)
				got, err := Report(ctx, tx, principal, since, api.ByModel)
				assert.NoError(t, err)
				if got.Total != want.Total || principal == "" && got.Total.Requests != int64(3*(hours-skipped)) {
					t.Errorf("for %q after %d hours, the days give %+v and the hours %+v", principal, skipped, got.Total, want.Total)
				}
			}
		}
		return nil
	})
}
