package audit_test

import (
	"context"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
)

// entries is more than one batch of verification.
const entries = 600

func chain(t *testing.T) *store.Store {
	t.Helper()
	db := storetest.Open(t)
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		for n := range entries {
			payload, err := payloads.Of(n)
			if err == nil {
				_, err = audit.Append(ctx, tx, audit.Entry{Kind: "test.count", Actor: "ab", JobID: "c", Detail: n, Payload: payload})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return db
}

func TestVerifyFindsEveryKindOfTampering(t *testing.T) {
	for statement, want := range map[string]string{
		"SELECT 1":             "",
		"DELETE FROM payloads": "",
		"UPDATE audit_entries SET detail = '0' WHERE seq = 550":             "entry 550 has been changed",
		"UPDATE audit_entries SET time = time + 1 WHERE seq = 3":            "entry 3 has been changed",
		"UPDATE audit_entries SET actor = 'a', job_id = 'bc' WHERE seq = 3": "entry 3 has been changed",
		"UPDATE audit_entries SET payload_hash = '' WHERE seq = 1":          "entry 1 has been changed",
		"DELETE FROM audit_entries WHERE seq = 501":                         "entry 501 is missing",
		"DELETE FROM audit_entries WHERE seq > 598":                         "entry 599 is missing",
		"UPDATE audit_head SET seq = 599, hash = ''":                        "not the recorded end",
		"UPDATE payloads SET data = x'37' WHERE rowid = 590":                "does not match its hash",
	} {
		t.Run(statement, func(t *testing.T) {
			db := chain(t)
			storetest.Exec(t, db, statement)
			report, err := audit.Verify(t.Context(), db)
			if err != nil || report.Intact != (want == "") || !strings.Contains(report.Problem, want) {
				t.Errorf("Verify = %+v, %v; want the problem %q", report, err, want)
			}
			if report.Intact && report.Entries != entries {
				t.Errorf("checked %d entries, want %d", report.Entries, entries)
			}
		})
	}
}
