package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	searchPackage = "./pkg/daemon/internal/work/search"
	searchJobs    = 100_000
	searchRuns    = 21
	attentionRuns = 101
)

// search times whole commands on a second service, which has many jobs. The rig's own has none that they list.
func (r *rig) search(ctx context.Context) (err error) {
	var stocking error
	full, err := suite.Launch(ctx, suite.Options{Providers: []scripted.Provider{r.provider}, Prepare: func(s *suite.Suite) {
		stocking = errors.Join(os.MkdirAll(s.StateDir(), 0o700), goCommand(ctx, os.Stderr, "test", "-trimpath", "-count=1", "-run", "^TestStock$", searchPackage,
			"-stock", filepath.Join(s.StateDir(), "firefly.db"), "-jobs", fmt.Sprint(searchJobs)))
	}})
	if err != nil {
		return errors.Join(stocking, err)
	}
	defer func() { err = errors.Join(err, full.Close()) }()
	if stocking != nil {
		return stocking
	}
	if err := r.timeSearches(ctx, full); err != nil {
		return err
	}
	return r.timeAttention(ctx, full)
}

func (r *rig) timeSearches(ctx context.Context, full *suite.Suite) error {
	before := databaseBytes(full)
	indexing, _, err := timeCommand(ctx, full, "job", "list", "--text", "absent")
	if err != nil {
		return err
	}
	printTable(table.Row{"the first search, which indexes every job", "the database before", "after"},
		[]table.Row{{indexing.Round(100 * time.Millisecond), showMiB(before), showMiB(databaseBytes(full))}})
	var rows []table.Row
	for _, c := range []struct {
		name, text string
		finds      bool
	}{
		{"a word that no job has", "absent", false},
		{"a phrase in the oldest job's output", "ticket 0 end", true},
		{"the most common word", "w0", true},
		{"a common word and the start of many, never in a row", "end w10", false},
		{"eight common words", "w0 w1 w0 w2 w0 w3 w4 end", false},
		{"common words that are never in a row", "end w0", false},
	} {
		var times []time.Duration
		for range searchRuns {
			took, output, err := timeCommand(ctx, full, "job", "list", "--limit", "30", "--text", c.text)
			if err != nil || c.finds != (len(output) > 0) {
				return errors.Join(err, fmt.Errorf("the search for %q printed %q", c.text, output))
			}
			times = append(times, took)
		}
		rows = append(rows, table.Row{c.name, showMillis(median(times)), showMillis(percentile(times, 100))})
		r.atMost("a search for "+c.name, "%.0f ms", millis(median(times)), 200)
	}
	printTable(table.Row{"a search for", "median", "slowest"}, rows)
	return nil
}

func (r *rig) timeAttention(ctx context.Context, full *suite.Suite) error {
	times := map[*suite.Suite][]time.Duration{}
	for range attentionRuns {
		for _, s := range []*suite.Suite{r.suite, full} {
			took, _, err := timeCommand(ctx, s, "attention")
			if err != nil {
				return err
			}
			times[s] = append(times[s], took)
		}
	}
	empty, stocked := median(times[r.suite]), median(times[full])
	printTable(table.Row{"attention on an empty queue", fmt.Sprintf("with %d jobs", searchJobs)}, []table.Row{{showMillis(empty), showMillis(stocked)}})
	r.atMost("attention against its time on an empty queue", "%.2f×", ratio(stocked, empty), 1.2)
	return nil
}

func timeCommand(ctx context.Context, s *suite.Suite, args ...string) (time.Duration, []byte, error) {
	cmd := s.Command(ctx, args...)
	cmd.Stderr = os.Stderr
	began := time.Now()
	output, err := cmd.Output()
	return time.Since(began), output, err
}

func databaseBytes(s *suite.Suite) int {
	info, err := os.Stat(filepath.Join(s.StateDir(), "firefly.db"))
	if err != nil {
		return 0
	}
	return int(info.Size())
}
