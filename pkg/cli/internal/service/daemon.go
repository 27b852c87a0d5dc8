package service

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"syscall"
)

// AskDaemonProgram runs fireflyd for one task, rather than as a service, and decodes what it prints.
func AskDaemonProgram[T any](ctx context.Context, args ...string) (outcome T, err error) {
	program, err := findProgram(daemonProgram)
	if err != nil {
		return outcome, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	// It has files to clear away.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		return outcome, errors.New(strings.TrimSpace(string(failed.Stderr)))
	} else if err != nil {
		return outcome, err
	}
	err = json.Unmarshal(output, &outcome)
	return outcome, err
}
