package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	_ "github.com/mattn/go-sqlite3" // for filling the ledger

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// The ledger is filled with a year of so many requests, spread evenly over its hours and over so many combinations of token, profile, model and project.
	ledgerRequests, ledgerCombinations = 1_000_000, 12
	budgetedRequests                   = 600
)

func (r *rig) spending(ctx context.Context) error {
	tokens := make([]api.Token, 2)
	for i, limits := range []api.TokenLimits{{}, {Budget: &api.Allowance{Amount: 1e12, Per: api.PerWeek}, Rate: &api.Allowance{Amount: 1e6, Per: api.PerMinute}}} {
		var err error
		if tokens[i], err = r.suite.Client.CreateToken(ctx, api.CreateToken{Name: fmt.Sprint("app", i), TokenLimits: limits}); err != nil {
			return err
		}
	}
	if err := r.fillLedger(ctx, tokens); err != nil {
		return err
	}
	var rows []table.Row
	var slowest time.Duration
	for _, by := range api.UsageGroups() {
		var times []time.Duration
		for range 11 {
			start := time.Now()
			if err := r.suite.Command(ctx, "usage", "--since", "366d", "--by", string(by)).Run(); err != nil {
				return err
			}
			times = append(times, time.Since(start))
		}
		rows, slowest = append(rows, table.Row{by, showMillis(median(times))}), max(slowest, median(times))
	}
	printTable(table.Row{"usage by", "a million requests"}, rows)
	r.atMost("usage over a million requests", "%.0f ms", millis(slowest), 200)
	return r.budgetOverhead(ctx, tokens)
}

// fillLedger writes the sums directly, since a million requests would take hours.
func (r *rig) fillLedger(ctx context.Context, tokens []api.Token) error {
	database, err := sql.Open("sqlite3", "file:"+filepath.Join(r.suite.StateDir(), "firefly.db")+"?_busy_timeout=10000")
	if err != nil {
		return err
	}
	defer database.Close()
	const hours = 365 * 24
	_, err = database.ExecContext(ctx, `
		WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1 * ?2),
			spread AS (SELECT i % ?2 AS kind, (unixepoch() / 3600 - 1 - i / ?2) * 3600 AS hour, ?3 / (?1 * ?2) + 1 AS requests FROM n)
		INSERT INTO ledger SELECT CASE kind % 3 WHEN 0 THEN ?4 WHEN 1 THEN ?5 ELSE 'owner' END, hour * 1000000, 'profile' || (kind % 2), 'model' || (kind % 4), '/projects/' || kind,
			date(hour, 'unixepoch'), requests, 0, 0, requests * 900, requests * 100, 0, requests * 150, 0 FROM spread;
		INSERT OR REPLACE INTO ledger_days SELECT principal, day, profile, model, project, min(hour), max(hour), sum(requests), sum(unknown),
			sum(input), sum(cached), sum(cache_write), sum(output), sum(reasoning) FROM ledger GROUP BY 1, 2, 3, 4, 5;
		INSERT OR REPLACE INTO ledger_totals SELECT principal, profile, sum(requests), 0, sum(input), sum(cached), sum(output) FROM ledger GROUP BY 1, 2`,
		hours, ledgerCombinations, ledgerRequests, tokens[0].ID, tokens[1].ID)
	if err != nil {
		return err
	}
	report, err := r.suite.Client.Usage(ctx, api.UsageFilter{Since: time.Now().AddDate(-2, 0, 0)})
	if err == nil && report.Total.Requests < ledgerRequests {
		err = fmt.Errorf("the ledger has only %d requests", report.Total.Requests)
	}
	return err
}

// budgetOverhead has a token with no limits and one with both take turns.
func (r *rig) budgetOverhead(ctx context.Context, tokens []api.Token) error {
	var times [2][]time.Duration
	gateways := []*gateway{newGateway(r.suite.URL, tokens[0].Secret, "bridge/"+string(r.provider)), newGateway(r.suite.URL, tokens[1].Secret, "bridge/"+string(r.provider))}
	for n := range 2 * budgetedRequests {
		time.Sleep(r.gap / 4)
		i, start := (n+n/2)%2, time.Now()
		if _, err := gateways[i].ask(ctx); err != nil {
			return err
		}
		times[i] = append(times[i], time.Since(start))
	}
	printTable(table.Row{"no limits", "a budget and a rate"}, []table.Row{{fmt.Sprintf("%.2f ms", millis(median(times[0]))), fmt.Sprintf("%.2f ms", millis(median(times[1])))}})
	r.atMost("added by a budget", "%.2f ms", millis(median(times[1])-median(times[0])), 0.2)
	return nil
}
