package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	queuePackage = "./pkg/daemon/internal/work/scheduler"
	busPackage   = "./testing/e2e/bus"
)

// benchmarkQueue runs the queue's Go benchmarks, which check their own targets.
func benchmarkQueue(ctx context.Context) error {
	return goCommand(ctx, os.Stdout, "test", "-trimpath", "-run", "^$", "-bench", ".", "-benchtime", "200x", queuePackage)
}

// benchmarkBus does the same for the bus.
func benchmarkBus(ctx context.Context) error {
	return goCommand(ctx, os.Stdout, "test", "-trimpath", "-run", "^$", "-bench", ".", "-benchtime", "1x", busPackage)
}

// fetchModules gets what those benchmarks import, while there is a network.
func fetchModules(ctx context.Context) error {
	return goCommand(ctx, io.Discard, "list", "-deps", "-test", queuePackage, busPackage, searchPackage)
}

func goCommand(ctx context.Context, output io.Writer, args ...string) (err error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	if cmd.Dir, err = suite.Root(ctx); err != nil {
		return err
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go %s: %w", args[0], err)
	}
	return nil
}
