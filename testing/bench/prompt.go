package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/history"
)

// prompt compares the CPU time of Firefly's own programs for a large prompt with that of the first release's.
func (r *rig) prompt(ctx context.Context) error {
	const megabytes, samples = 10, 5
	released, err := history.First.Bin(ctx)
	if err != nil {
		return err
	}
	var before, now, indexed []time.Duration
	messages := longPrompt(megabytes)
	for range samples {
		r.bin = released
		old, oldErr := r.measure(ctx, messages)
		r.bin = ""
		present, err := r.measure(ctx, messages)
		if err := errors.Join(oldErr, err); err != nil {
			return err
		}
		indexing, err := r.indexingCost(ctx)
		if err != nil {
			return err
		}
		before, now, indexed = append(before, old.cpu), append(now, present.cpu), append(indexed, present.cpu+indexing)
	}
	printTable(table.Row{"", "Firefly's CPU"}, []table.Row{
		{history.First, showMillis(median(before))},
		{"this build", showMillis(median(now))},
		{"this build, until the prompt is in the search index", showMillis(median(indexed))},
	})
	r.atMost(fmt.Sprintf("CPU for a prompt of %d MB, against %s", megabytes, history.First), "%.2f×", ratio(median(now), median(before)), 0.5)
	return nil
}

// indexingCost is the CPU time that the search index still needs. The first release had no index. It is
// filled once the commits pause, so on a busy machine some of that time falls within the request.
func (r *rig) indexingCost(ctx context.Context) (time.Duration, error) {
	daemon, err := r.daemon()
	if err != nil {
		return 0, err
	}
	before, beforeErr := cpuTime(daemon)
	_, err = r.suite.Client.ListJobs(ctx, api.JobFilter{Text: "absent"})
	after, afterErr := cpuTime(daemon)
	return after - before, errors.Join(beforeErr, err, afterErr)
}
