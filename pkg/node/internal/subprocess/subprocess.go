// Package subprocess runs the helper's commands. A command has no terminal, its
// output is bounded, and its process group does not outlive it.
package subprocess

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	defaultMaxOutput = 64 << 20
	maxStderr        = 4 << 10
	// exitGrace is how long a canceled command has to remove its lock files, and how
	// long its descendants may keep its output open.
	exitGrace = time.Second
)

// ErrTooMuchOutput comes with the output up to the limit.
var ErrTooMuchOutput = errors.New("printed more than expected")

// Command is a program to run.
type Command struct {
	// Argv[0] is a path; nothing is searched for.
	Argv []string
	// Env is the whole environment.
	Env   []string
	Dir   string
	Stdin []byte
	// MaxOutput is the bytes after which the command is ended. Zero means 64 MiB.
	MaxOutput int
}

// ExitError is a command's own report of failure.
type ExitError struct {
	// Code is -1 if a signal ended the command.
	Code   int
	Stderr string
}

func (e *ExitError) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Stderr
}

// ExitedWith reports whether err is a command's exit with the given status.
func ExitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Code == code
}

// Output runs the command and returns what it printed, even if it failed.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := &capped{limit: cmp.Or(c.MaxOutput, defaultMaxOutput), full: func() { cancel(ErrTooMuchOutput) }}
	err := c.Stream(ctx, bytes.NewReader(c.Stdin), stdout)
	return stdout.data.Bytes(), err
}

// Converse runs the command while talk writes to it and reads from it. Both pipes
// fail once the command has ended, and it is ended soon after talk returns.
func (c Command) Converse(ctx context.Context, talk func(stdin io.WriteCloser, stdout io.ReadCloser)) error {
	itsIn, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	stdout, itsOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, itsIn.Close())
	}
	defer stdout.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running sync.WaitGroup
	running.Go(func() {
		err = c.Stream(ctx, itsIn, itsOut)
		_, _ = itsIn.Close(), itsOut.Close()
		// A descendant that has left the process group may hold the other ends.
		_, _ = stdin.SetDeadline(time.Now()), stdout.SetDeadline(time.Now().Add(exitGrace))
	})
	talk(stdin, stdout)
	_ = stdin.Close()
	defer time.AfterFunc(exitGrace, cancel).Stop()
	running.Wait()
	return err
}

// Stream runs the command on an input and an output of any size.
func (c Command) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	stderr := &capped{limit: maxStderr, full: func() {}}
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Env = append([]string{}, c.Env...) // never nil, which would inherit
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, stdin, stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = exitGrace
	err := cmd.Run()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when, as usual, nobody is left
	}

	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failed:
		return &ExitError{Code: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.data.String())}
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	default:
		return err
	}
}

// capped keeps the beginning of a stream, and drops the rest.
type capped struct {
	data  bytes.Buffer
	limit int
	full  func()
}

func (c *capped) Write(p []byte) (int, error) {
	room := c.limit - c.data.Len()
	c.data.Write(p[:min(len(p), room)])
	if len(p) > room {
		c.full()
	}
	return len(p), nil
}
