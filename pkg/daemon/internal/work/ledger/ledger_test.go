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
