package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/testing/history"
)

// prompt compares the CPU time of Firefly's own programs for a large prompt with that of the first release's.
func (r *rig) prompt(ctx context.Context) error {
	const megabytes, samples = 10, 5
	released, err := history.First.Bin(ctx)
	if err != nil {
		return err
	}
	var before, now []time.Duration
	messages := longPrompt(megabytes)
	for range samples {
		for _, build := range []struct {
			bin string
			cpu *[]time.Duration
		}{{released, &before}, {"", &now}} {
			r.bin = build.bin
			c, err := r.measure(ctx, messages)
			if err != nil {
				return err
			}
			*build.cpu = append(*build.cpu, c.cpu)
		}
	}
	printTable(table.Row{"", "Firefly's CPU"}, []table.Row{{history.First, showMillis(median(before))}, {"this build", showMillis(median(now))}})
	r.atMost(fmt.Sprintf("CPU for a prompt of %d MB, against %s", megabytes, history.First), "%.2f×", ratio(median(now), median(before)), 0.5)
	return nil
}
