package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

const (
	// coldBlock is the requests in a cold contender's turn.
	coldBlock = 3
	// warmUps is the unmeasured requests with which a warm contender starts.
	warmUps = 10
)

// series is a contender's measurements.
type series struct {
	contender
	*entry
	first, total []time.Duration
	sent         int // the size of its request to the model
}

// latency lets the contenders take turns, so that a disturbance hits all alike.
// A turn is several requests, since what a warm contender does between two of
// them has to fit into the gap.
func (r *rig) latency(ctx context.Context) error {
	var all []*series
	for _, c := range r.contenders(secondProfile) {
		e, err := c.open(ctx, 1)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		defer e.close()
		all = append(all, &series{contender: c, entry: e})
	}
	for round := range r.rounds {
		for _, s := range all {
			if err := r.takeTurn(ctx, s, round); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	r.reportLatency(all)
	return nil
}

func (r *rig) takeTurn(ctx context.Context, s *series, round int) error {
	unmeasured, measured := 1, r.block
	switch {
	case s.cold && round == 0:
		measured = coldBlock
	case s.cold:
		unmeasured, measured = 0, coldBlock
	case round == 0:
		unmeasured = warmUps
	}
	for i := range unmeasured + measured {
		due := time.Now().Add(r.gap)
		if err := s.callers[0].prepare(ctx); err != nil {
			return err
		}
		if err := pause(ctx, time.Until(due)); err != nil {
			return err
		}
		t, err := s.callers[0].ask(ctx)
		if err != nil {
			return err
		}
		if i >= unmeasured {
			s.first, s.total, s.sent = append(s.first, t.first), append(s.total, t.total), len(r.last.Load().Body)
		}
	}
	return nil
}

func (r *rig) reportLatency(all []*series) {
	p50, sent := map[string]time.Duration{}, map[string]int{}
	var rows []table.Row
	for _, s := range all {
		p50[s.name], sent[s.name] = median(s.total), s.sent
		rows = append(rows, table.Row{
			s.name, len(s.total), showMillis(p50[s.name]), showMillis(percentile(s.total, 99)),
			showMillis(median(s.first)), fmt.Sprintf("%.1f KB", float64(s.sent)/1000),
		})
	}
	printTable(table.Row{"", "requests", "p50", "p99", "first token", "sent to the model"}, rows)

	same, varied := 2.5, 2.0
	if r.provider == scripted.Claude {
		same, varied = 12, 8
	}
	r.atMost("p50 above the floor", "%.1f ms", millis(p50[firefly]-p50[floor]), 4)
	r.atMost("p50 against the floor", "%.2f×", ratio(p50[firefly], p50[floor]), 1.10)
	r.atMost("the same, with new prompt and functions", "%.2f×", ratio(p50[varying], p50[floor]), 1.3)
	r.atLeast("faster than a start per request", "%.1f×", ratio(p50[perRequest], p50[firefly]), same)
	r.atLeast("the same, with new prompt and functions", "%.1f×", ratio(p50[perRequest], p50[varying]), varied)
	r.atMost("a one-line request at the model", "%.1f KB", float64(sent[firefly])/1000, 4)
}
