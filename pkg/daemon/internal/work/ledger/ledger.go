// Package ledger records the tokens that have been spent, in the transaction that learns of them, and
// says how much of a token's budget is left. What a CLI did not report is counted as unknown, never as zero.
package ledger

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger/internal/db"
)

// Entry is what one piece of work has used since its last entry.
type Entry struct {
	Principal, Profile, Model, Project string
	Usage                              api.Usage
	// Ends is set for a request's last entry.
	Ends bool
	// Surcharge is what a budget is charged beyond the usage, for what was not reported.
	Surcharge int64
}

// Add writes an entry.
func Add(ctx context.Context, tx *store.Tx, e Entry) error {
	u, requests, unknown := e.Usage, store.Flag(e.Ends), store.Flag(e.Ends && e.Usage.Partial)
	hour, model := store.Stamp(hourOf(tx.Now)), cmp.Or(e.Model, "default")
	day, err := db.New(tx).AddToLedger(ctx, db.AddToLedgerParams{
		Principal: e.Principal, Hour: hour, Profile: e.Profile, Model: model, Project: e.Project, Day: tx.Now.Local().Format(time.DateOnly),
		Requests: requests, Unknown: unknown, Surcharge: e.Surcharge,
		Input: u.InputTokens, Cached: u.CachedInputTokens, CacheWrite: u.CacheWriteTokens, Output: u.OutputTokens, Reasoning: u.ReasoningTokens,
	})
	if err != nil {
		return err
	}
	err = db.New(tx).AddToDays(ctx, db.AddToDaysParams{
		Principal: e.Principal, Day: day, Profile: e.Profile, Model: model, Project: e.Project, FirstHour: hour, LastHour: hour,
		Requests: requests, Unknown: unknown,
		Input: u.InputTokens, Cached: u.CachedInputTokens, CacheWrite: u.CacheWriteTokens, Output: u.OutputTokens, Reasoning: u.ReasoningTokens,
	})
	if err != nil {
		return err
	}
	return db.New(tx).AddToTotals(ctx, db.AddToTotalsParams{
		Principal: e.Principal, Profile: e.Profile, Requests: requests, Unknown: unknown,
		Input: u.InputTokens, Cached: u.CachedInputTokens, CacheWrite: u.CacheWriteTokens, Output: u.OutputTokens, Reasoning: u.ReasoningTokens,
	})
}

// hourOf is the beginning of an hour of the local clock, which in some zones is no hour of UTC.
func hourOf(t time.Time) time.Time {
	_, minute, second := t.Local().Clock()
	return t.Truncate(time.Second).Add(-time.Duration(minute*60+second) * time.Second)
}

// Report sums the usage of one principal, or of all if that is empty.
func Report(ctx context.Context, tx *store.Tx, principal string, since time.Time, by api.UsageGroup) (api.UsageReport, error) {
	report := api.UsageReport{Since: hourOf(since).UTC(), By: by, Rows: []api.UsageRow{}}
	rows, err := sums(ctx, tx, principal, store.Stamp(report.Since), by)
	for _, sum := range rows {
		row := api.UsageRow{Key: sum.Name, Requests: sum.Requests, Unknown: sum.Unknown, Usage: api.Usage{
			InputTokens: sum.Input, CachedInputTokens: sum.Cached, CacheWriteTokens: sum.CacheWrite, OutputTokens: sum.Output, ReasoningTokens: sum.Reasoning, Partial: sum.Unknown > 0,
		}}
		if stamp, _ := strconv.ParseInt(row.Key, 10, 64); by == api.ByHour {
			row.Key = store.Time(stamp).UTC().Format(time.RFC3339)
		} else if by == api.ByToken {
			if row.Key, err = auth.NameOf(ctx, tx, row.Key); err != nil {
				return report, err
			}
		}
		report.Rows, report.Total = append(report.Rows, row), plus(report.Total, row)
	}
	if by != api.ByDay && by != api.ByHour {
		slices.SortStableFunc(report.Rows, func(a, b api.UsageRow) int { return cmp.Compare(b.Usage.Total(), a.Usage.Total()) })
	}
	return report, err
}

func sums(ctx context.Context, tx *store.Tx, principal string, since int64, by api.UsageGroup) ([]db.ReportRow, error) {
	if by != api.ByHour {
		return db.New(tx).Report(ctx, db.ReportParams{GroupBy: string(by), Since: since, Principal: principal})
	}
	hours, err := db.New(tx).ReportByHour(ctx, db.ReportByHourParams{Since: since, Principal: principal})
	rows := make([]db.ReportRow, len(hours))
	for i, hour := range hours {
		rows[i] = db.ReportRow(hour)
	}
	return rows, err
}

func plus(sum, row api.UsageRow) api.UsageRow {
	return api.UsageRow{Requests: sum.Requests + row.Requests, Unknown: sum.Unknown + row.Unknown, Usage: sum.Usage.Add(row.Usage)}
}

// Totals sums all usage by a token's name and a profile. Tokens that have had the same name count together.
func Totals(ctx context.Context, tx *store.Tx) (map[[2]string]api.UsageRow, error) {
	totals := map[[2]string]api.UsageRow{}
	rows, err := db.New(tx).ListTotals(ctx)
	for _, row := range rows {
		name, err := auth.NameOf(ctx, tx, row.Principal)
		if err != nil {
			return nil, err
		}
		key := [2]string{name, row.Profile}
		totals[key] = plus(totals[key], api.UsageRow{Requests: row.Requests, Unknown: row.Unknown, Usage: api.Usage{
			InputTokens: row.Input, CachedInputTokens: row.Cached, CacheWriteTokens: row.CacheWrite, OutputTokens: row.Output, ReasoningTokens: row.Reasoning,
		}})
	}
	return totals, err
}
