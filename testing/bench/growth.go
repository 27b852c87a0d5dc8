package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// shape is a kind of large request.
type shape struct {
	name     string
	base     int
	messages func(size int) []suite.Object
}

// cost is what one request takes. CPU and memory are of Firefly's own programs.
type cost struct {
	wall, cpu time.Duration
	memory    int
}

func (r *rig) growth(ctx context.Context) error {
	// Linear growth gives the factor itself, and quadratic growth its square.
	bound := 1.5 * float64(r.factor)
	var rows []table.Row
	for _, s := range []shape{{"prompt of %d MB", 1, longPrompt}, {"history of %d turns", 500, longHistory}} {
		var costs []cost
		for _, size := range []int{s.base, s.base * r.factor} {
			name := fmt.Sprintf(s.name, size)
			c, err := r.medianCost(ctx, s.messages(size))
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			costs = append(costs, c)
			rows = append(rows, table.Row{name, showMillis(c.wall), showMillis(c.cpu), showMiB(c.memory)})
		}
		what := fmt.Sprintf("%d times a "+s.name, r.factor, s.base)
		r.atMost(what+": CPU", "%.1f×", ratio(costs[1].cpu, costs[0].cpu), bound)
		r.atMost(what+": memory", "%.1f×", ratio(costs[1].memory, costs[0].memory), bound)
	}
	printTable(table.Row{"", "with the CLI", "Firefly's CPU", "Firefly's added memory"}, rows)
	return nil
}

func (r *rig) medianCost(ctx context.Context, messages []suite.Object) (cost, error) {
	const samples = 3
	var wall, cpu []time.Duration
	var memory []int
	for range samples {
		c, err := r.measure(ctx, messages)
		if err != nil {
			return cost{}, err
		}
		wall, cpu, memory = append(wall, c.wall), append(cpu, c.cpu), append(memory, c.memory)
	}
	return cost{median(wall), median(cpu), median(memory)}, nil
}

// measure makes a request on a new service, whose heap has no room left by an
// earlier one.
func (r *rig) measure(ctx context.Context, messages []suite.Object) (cost, error) {
	if err := errors.Join(r.close(), r.start(ctx), pause(ctx, time.Second)); err != nil {
		return cost{}, err
	}
	var c cost
	own, _ := r.service()
	// A shim only waits for its worker, and a long history replaces both.
	own = slices.DeleteFunc(own, func(p procs.Process) bool { return p.Name() == "firefly-shim" })
	for _, p := range own {
		before, err := cpuTime(p)
		if err := errors.Join(err, resetPeak(p)); err != nil {
			return c, err
		}
		c.cpu, c.memory = c.cpu-before, c.memory-p.Resident
	}
	t, err := r.firefly.stream(ctx, suite.Object{"messages": messages})
	if err != nil {
		return c, err
	}
	c.wall = t.total
	if arrived := r.last.Load().Messages; !strings.Contains(fmt.Sprint(arrived), fmt.Sprint(messages[0]["content"])) {
		return c, errors.New("the first message did not reach the model whole")
	}
	for _, p := range own {
		after, cpuErr := cpuTime(p)
		peak, peakErr := peakMemory(p)
		if err := errors.Join(cpuErr, peakErr); err != nil {
			return c, err
		}
		c.cpu, c.memory = c.cpu+after, c.memory+peak
	}
	return c, nil
}

func longPrompt(megabytes int) []suite.Object {
	const line = "The quick brown fox jumps over the lazy dog again\n"
	return []suite.Object{suite.Message("user", strings.Repeat(line, megabytes*1_000_000/len(line))+question)}
}

// longHistory counts the question as its last turn.
func longHistory(turns int) []suite.Object {
	var messages []suite.Object
	for range turns - 1 {
		messages = append(messages, suite.Message("user", "What follows "+rand.Text()+"?"), suite.Message("assistant", "It is "+rand.Text()+"."))
	}
	return append(messages, suite.Message("user", question))
}
