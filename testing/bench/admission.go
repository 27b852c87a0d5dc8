package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	_ "github.com/mattn/go-sqlite3" // the bare loop uses the daemon's own driver
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	submitters = 32
	admissions = submitters * 200
)

// admission measures how well concurrent submitters share the daemon's commits.
func (r *rig) admission(ctx context.Context) error {
	if _, err := r.suite.Client.PauseScheduler(ctx); err != nil {
		return err
	}
	before, err := r.commits(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	var group errgroup.Group
	for range submitters {
		group.Go(func() (err error) {
			for i := 0; i < admissions/submitters && err == nil; i++ {
				_, err = r.suite.Client.SubmitJob(ctx, api.SubmitJob{Prompt: question, Execution: api.ExecutionInference})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rate := admissions / time.Since(start).Seconds()
	after, err := r.commits(ctx)
	if err != nil {
		return err
	}
	bare, err := bareCommitRate(ctx, filepath.Join(r.suite.Dir, "bare.db"))
	shared := admissions / float64(after-before)
	printTable(table.Row{"", "per second", "per commit"}, []table.Row{
		{fmt.Sprintf("Firefly: jobs from %d submitters", submitters), fmt.Sprintf("%.0f", rate), fmt.Sprintf("%.1f", shared)},
		{"bare SQLite: rows from one loop", fmt.Sprintf("%.0f", bare), "1.0"},
	})
	r.atLeast("admissions per commit", "%.1f", shared, 8)
	return err
}

// commits reads how many the daemon has made.
func (r *rig) commits(ctx context.Context) (uint64, error) {
	token, err := r.suite.Client.CreateToken(ctx, api.CreateToken{Name: time.Now().String(), Scopes: []api.Scope{api.ScopeMetrics}})
	if err != nil {
		return 0, err
	}
	response, err := r.suite.Open(ctx, "GET", "/metrics", token.Secret, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if series := families["firefly_commit_duration_seconds"].GetMetric(); len(series) == 1 {
		return series[0].GetHistogram().GetSampleCount(), nil
	}
	return 0, errors.Join(errors.New("the metrics have no count of commits"), err)
}

// bareCommitRate inserts one row per commit, as durably as the daemon does.
func bareCommitRate(ctx context.Context, path string) (float64, error) {
	const rows = 2000
	db, err := sql.Open("sqlite3", path+"?_journal_mode=WAL&_synchronous=FULL&_stmt_cache_size=1")
	if err != nil {
		return 0, err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "CREATE TABLE jobs (id INTEGER PRIMARY KEY, prompt TEXT)")
	start := time.Now()
	for i := 0; i < rows && err == nil; i++ {
		_, err = db.ExecContext(context.WithoutCancel(ctx), "INSERT INTO jobs (prompt) VALUES (?)", question)
	}
	return rows / time.Since(start).Seconds(), err
}
