package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"golang.org/x/sync/errgroup"
)

const loadCallers = 8

// throughput loads one contender at a time, with no pause between requests.
func (r *rig) throughput(ctx context.Context) error {
	var rows []table.Row
	rates := map[string]float64{}
	for _, c := range r.contenders(string(r.provider)) {
		rate, memory, err := r.loadTest(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		rates[c.name] = rate
		rows = append(rows, table.Row{c.name, fmt.Sprintf("%.1f", rate), showMiB(memory)})
	}
	printTable(table.Row{"", fmt.Sprintf("requests/s at %d callers", loadCallers), "peak memory (PSS)"}, rows)
	r.atLeast("of the floor's requests per second", "%.0f%%", 100*rates[firefly]/rates[floor], 90)
	return nil
}

func (r *rig) loadTest(ctx context.Context, c contender) (rate float64, memory int, err error) {
	e, err := c.open(ctx, loadCallers)
	if err != nil {
		return 0, 0, err
	}
	defer e.close()
	if !c.cold {
		if _, err := drive(ctx, e.callers, r.load/2); err != nil {
			return 0, 0, err
		}
	}
	sampling, stop := context.WithCancel(ctx)
	peak := make(chan int)
	go func() {
		most := 0
		for pause(sampling, time.Second) == nil {
			most = max(most, proportionalMemory(e.processes()))
		}
		peak <- most
	}()
	rate, err = drive(ctx, e.callers, r.load)
	stop()
	return rate, <-peak, err
}

// drive keeps every caller busy for a time, and returns the requests per second.
func drive(ctx context.Context, callers []caller, d time.Duration) (float64, error) {
	var group errgroup.Group
	var answered atomic.Int64
	began := time.Now()
	for _, c := range callers {
		group.Go(func() error {
			for time.Since(began) < d {
				if err := c.prepare(ctx); err != nil {
					return err
				}
				if _, err := c.ask(ctx); err != nil {
					return err
				}
				answered.Add(1)
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(answered.Load()) / time.Since(began).Seconds(), err
}
