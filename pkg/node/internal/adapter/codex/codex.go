// Package codex adapts the Codex TUI. A bridge in the agent's terminal owns a
// private app-server, and the TUI reaches that only through the bridge.
//
// So the bridge knows exactly which thread the TUI shows, and what enters it. It
// subscribes to no thread itself, so an approval can be answered only in the TUI.
package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// Prepare returns the command that starts Codex under the bridge, or by itself if direct delivery is off.
func Prepare(launch adapter.Launch) (nodeproto.AdapterLaunch, error) {
	if !launch.Support.Available {
		return nodeproto.AdapterLaunch{Argv: unbridged(launch)}, nil
	}
	return nodeproto.AdapterLaunch{Argv: []string{launch.Program, adapter.Command, string(api.AdapterCodex), launch.Dir}}, nil
}

func unbridged(launch adapter.Launch) []string {
	setting := func(key string, value any) []string {
		encoded, _ := json.Marshal(value) // Strings always marshal, and their JSON is also TOML.
		return []string{"-c", key + "=" + string(encoded)}
	}
	argv := slices.Concat(launch.Argv,
		setting("developer_instructions", launch.Instructions),
		setting(writableRoots, append([]string{}, launch.Writable...)))
	if launch.Prompt != "" {
		argv = append(argv, "--", launch.Prompt)
	}
	return argv
}

// Run runs the launch in dir in this terminal, and returns the TUI's exit status.
func Run(ctx context.Context, dir string) (int, error) {
	launch, err := adapter.Load(dir)
	if err != nil {
		return 1, err
	}
	// The TUI gets these too, from the terminal or from a stop, and decides when to end.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)

	b, err := startBridge(ctx, launch)
	if err != nil {
		reason := fmt.Sprintf("Codex's app-server could not be used: %v", err)
		if err := launch.Journal().Append(adapter.Entry{Kind: adapter.KindUnavailable, Reason: reason}); err != nil {
			return 1, err
		}
		return runTUI(ctx, unbridged(launch))
	}
	defer b.close()
	argv := append(slices.Clone(launch.Argv), "--remote", "unix://"+b.tuiSocket)
	// With --remote, Codex asks about a folder only if it is named, and otherwise stays read-only.
	// It then asks even in a worktree of a trusted checkout, so a known checkout is not named.
	if known := b.config.Projects; launch.AskTrustOf != "" && known[launch.AskTrustOf] == nil && known[launch.Workspace] == nil {
		argv = append(argv, "--cd", launch.Workspace)
	}
	return runTUI(ctx, argv)
}

func runTUI(ctx context.Context, argv []string) (int, error) {
	tui := exec.CommandContext(ctx, argv[0], argv[1:]...)
	tui.Stdin, tui.Stdout, tui.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := tui.Run()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal()), nil
		}
		return exit.ExitCode(), nil
	}
	if err != nil {
		return 1, err
	}
	return 0, nil
}
