package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// benchmarkQueue runs the queue's Go benchmarks, which check their own targets.
func benchmarkQueue(ctx context.Context) error {
	return goCommand(ctx, "test", "-trimpath", "-run", "^$", "-bench", ".", "./pkg/daemon/internal/jobs")
}

// fetchModules gets what those benchmarks import, while there is a network.
func fetchModules(ctx context.Context) error { return goCommand(ctx, "mod", "download") }

func goCommand(ctx context.Context, args ...string) (err error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if cmd.Dir, err = suite.Root(ctx); err != nil {
		return err
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go %s: %w", args[0], err)
	}
	return nil
}
