package suite

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Command prepares a run of firefly as the suite's user, in their home folder.
func (s *Suite) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.Bin, "firefly"), args...)
	cmd.Env, cmd.Dir = slices.Clone(s.Env), s.Home.Dir
	return cmd
}

// Try runs firefly, which may fail.
func (s *Suite) Try(tb testing.TB, args ...string) Result {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := s.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || ctx.Err() != nil) {
		tb.Fatalf("firefly %q: %v\n%s", args, errors.Join(err, ctx.Err()), &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Run runs firefly, which must succeed, and returns its output less the final newline.
func (s *Suite) Run(tb testing.TB, args ...string) string {
	tb.Helper()
	result := s.Try(tb, args...)
	if result.Code != 0 {
		tb.Fatalf("firefly %q exited with %d:\n%s%s", args, result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

// Refused runs firefly, which must exit with 1, and returns what it printed on stderr.
func (s *Suite) Refused(tb testing.TB, args ...string) string {
	tb.Helper()
	result := s.Try(tb, args...)
	if result.Code != 1 {
		tb.Errorf("firefly %q exited with %d, want 1:\n%s%s", args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stderr
}

// Shell runs a script in dir as the suite's user, with firefly on its PATH. It must succeed.
func (s *Suite) Shell(tb testing.TB, dir, script string) string {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), "sh", "-ec", `PATH="$0:$PATH"; `+script, s.Bin)
	cmd.Env, cmd.Dir = slices.Clone(s.Env), dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}
