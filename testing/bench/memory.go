package main

import (
	"context"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
)

// settling is how long the service is left alone before it counts as idle.
const settling = 5 * time.Second

// memory makes many requests, and compares the peaks of the run's quarters.
// Peaks, because a recycled worker's memory rises and falls.
func (r *rig) memory(ctx context.Context) error {
	const quarters, sampleEvery = 4, 10
	before, err := r.idleDaemon(ctx)
	if err != nil {
		return err
	}
	var daemon, pool [quarters]int
	callers := []caller{r.firefly, varyingGateway{r.firefly}}
	for i := range r.soak {
		if _, err := callers[i%2].ask(ctx); err != nil {
			return err
		}
		if i%sampleEvery != 0 {
			continue
		}
		p, err := r.daemon()
		if err != nil {
			return err
		}
		_, workers := r.service()
		quarter := i * quarters / r.soak
		daemon[quarter], pool[quarter] = max(daemon[quarter], p.Resident), max(pool[quarter], proportionalMemory(workers))
	}
	after, err := r.idleDaemon(ctx)
	if err != nil {
		return err
	}

	rows := []table.Row{{"idle before", showMiB(before), ""}}
	for quarter := range quarters {
		rows = append(rows, table.Row{(quarter + 1) * r.soak / quarters, showMiB(daemon[quarter]), showMiB(pool[quarter])})
	}
	printTable(table.Row{"up to request", "daemon (RSS)", "workers (PSS)"}, append(rows, table.Row{"idle after", showMiB(after), ""}))
	r.atMost("the idle daemon", "%.1f MiB", float64(max(before, after))/mib, 40)
	r.atMost("the daemon's last quarter against the two before", "%.2f×", ratio(daemon[3], max(daemon[1], daemon[2])), 1.05)
	r.atMost("the workers' last quarter against the two before", "%.2f×", ratio(pool[3], max(pool[1], pool[2])), 1.1)
	return nil
}

func (r *rig) idleDaemon(ctx context.Context) (int, error) {
	if err := pause(ctx, settling); err != nil {
		return 0, err
	}
	p, err := r.daemon()
	return p.Resident, err
}
