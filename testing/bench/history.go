package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// history compares a long history that no worker holds with a CLI that is started for one line.
func (r *rig) history(ctx context.Context) error {
	const turns, samples = 500, 11
	cold, err := r.openCold(ctx, 1)
	if err != nil {
		return err
	}
	var started, long []time.Duration
	for range samples {
		line, lineErr := cold.callers[0].ask(ctx)
		messages := longHistory(turns)
		whole, wholeErr := r.firefly.stream(ctx, suite.Object{"messages": messages})
		// The pause lets the service replace or reset the worker, which would slow the next start.
		if err := errors.Join(lineErr, wholeErr, pause(ctx, time.Second)); err != nil {
			return err
		}
		if arrived := len(r.last.Load().Messages); arrived < len(messages) {
			return fmt.Errorf("%d of %d messages reached the model", arrived, len(messages))
		}
		started, long = append(started, line.total), append(long, whole.total)
	}
	name := fmt.Sprintf("Firefly, a new history of %d turns", turns)
	printTable(table.Row{"", "p50"}, []table.Row{{perRequest + ", one line", showMillis(median(started))}, {name, showMillis(median(long))}})
	r.atMost(fmt.Sprintf("%d turns, against a start for one line", turns), "%.1f×", ratio(median(long), median(started)), 2.5)
	return nil
}
