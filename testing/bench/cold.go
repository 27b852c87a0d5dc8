package main

import (
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

// coldStart starts a CLI for one request, and returns it once it has answered.
// The time that the CLI would take to exit is not held against it.
type coldStart func(context.Context, *stopwatch) (*child, error)

func (coldStart) prepare(context.Context) error { return nil }

func (start coldStart) ask(ctx context.Context) (timing, error) {
	watch := startStopwatch()
	process, err := start(ctx, watch)
	if process != nil {
		defer process.stop()
	}
	if err != nil {
		return timing{}, err
	}
	return watch.stop()
}

func (r *rig) openCold(_ context.Context, callers int) (*entry, error) {
	start := coldStart(r.coldClaude)
	if r.provider == scripted.Codex {
		start = r.coldCodex
	}
	return &entry{callers: slices.Repeat([]caller{start}, callers), processes: r.outside, close: func() {}}, nil
}
