// Command bench is make bench. It measures Firefly against an instant scripted
// model, beside the other ways to reach the same CLIs, and exits with 1 if a
// target is missed. Every target compares figures from one run.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/testing/history"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

type options struct {
	sections, clis      string
	rounds, block       int
	soak, loops, factor int
	gap, load           time.Duration
}

// section is one measurement, made on one CLI with a service of its own.
type section struct {
	name string
	run  func(*rig, context.Context) error
	// once is set if the CLI makes no difference.
	once bool
	// cli is set if the measurement is of that one alone.
	cli scripted.Provider
}

func sections() []section {
	return []section{
		{name: "latency", run: (*rig).latency},
		{name: "throughput", run: (*rig).throughput},
		{name: "memory", run: (*rig).memory},
		{name: "toolloop", run: (*rig).toolLoop},
		{name: "growth", run: (*rig).growth},
		{name: "prompt", run: (*rig).prompt},
		{name: "history", run: (*rig).history, cli: scripted.Claude},
		{name: "worktree", run: (*rig).worktree, cli: scripted.Codex},
		{name: "limits", run: (*rig).limits, once: true},
		{name: "crowd", run: (*rig).crowd, once: true},
		{name: "landing", run: (*rig).landing, once: true},
		{name: "nodes", run: (*rig).nodes, once: true},
		{name: "graph", run: (*rig).graph, once: true},
		{name: "spending", run: (*rig).spending, once: true},
		{name: "search", run: (*rig).search, once: true},
	}
}

func main() {
	const allSections, allCLIs = "latency,throughput,memory,toolloop,growth,prompt,history,worktree,limits,crowd,landing,nodes,graph,spending,search,queue,bus,delivery", "codex,claude"
	var opts options
	flag.StringVar(&opts.sections, "only", allSections, "the `sections` to run")
	flag.StringVar(&opts.clis, "cli", allCLIs, "the `CLIs` to run them on")
	flag.IntVar(&opts.rounds, "rounds", 10, "latency: how often the contenders take turns")
	flag.IntVar(&opts.block, "block", 10, "latency: the requests in a warm contender's turn")
	flag.DurationVar(&opts.gap, "gap", 200*time.Millisecond, "latency: the pause between requests")
	flag.DurationVar(&opts.load, "load", 10*time.Second, "throughput: the time for each contender")
	flag.IntVar(&opts.soak, "requests", 2000, "memory: the number of requests")
	flag.IntVar(&opts.loops, "loops", 15, "toolloop: the number of loops")
	flag.IntVar(&opts.factor, "factor", 10, "growth: how much larger the large requests are")
	flag.Parse()
	if !subset(opts.sections, allSections) || !subset(opts.clis, allCLIs) || flag.NArg() > 0 ||
		min(opts.rounds, opts.block, opts.soak, opts.loops, opts.factor) < 1 {
		flag.Usage()
		os.Exit(2)
	}

	realcli.Isolate(suite.Build, fetchModules, tui.Install(tui.Latest()), func(ctx context.Context) error {
		_, err := installPeer(ctx)
		return err
	}, func(ctx context.Context) error {
		if !subset("prompt", opts.sections) {
			return nil
		}
		return history.First.Build(ctx)
	})
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// subset reports whether one comma-separated list lies within another.
func subset(list, of string) bool {
	return !slices.ContainsFunc(strings.Split(list, ","), func(item string) bool {
		return !slices.Contains(strings.Split(of, ","), item)
	})
}

func run(ctx context.Context, opts options) error {
	var results report
	var failures []error
	for _, s := range sections() {
		for _, p := range scripted.Providers() {
			if !subset(s.name, opts.sections) || !subset(string(p), opts.clis) || cmp.Or(s.cli, p) != p || ctx.Err() != nil {
				continue
			}
			results.begin(s.name + ", " + string(p))
			if err := runSection(ctx, s, &rig{options: opts, provider: p, report: &results}); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", results.section, err))
			}
			if s.once {
				break
			}
		}
	}
	if subset("queue", opts.sections) {
		results.begin("queue")
		admission := runSection(ctx, section{name: "queue", run: (*rig).admission}, &rig{options: opts, provider: scripted.Providers()[0], report: &results})
		failures = append(failures, admission, benchmarkQueue(ctx))
	}
	if subset("bus", opts.sections) {
		results.begin("bus")
		failures = append(failures, benchmarkBus(ctx))
	}
	if subset("delivery", opts.sections) && ctx.Err() == nil {
		results.begin("delivery")
		failures = append(failures, benchmarkDelivery(ctx, &results))
	}
	return errors.Join(append(failures, results.finish(), ctx.Err())...)
}

func runSection(ctx context.Context, s section, r *rig) error {
	if err := r.start(ctx); err != nil {
		return err
	}
	return errors.Join(s.run(r, ctx), r.close())
}
