// Package execs runs a person's command on a node, with all three of its streams live.
// The command is an attached worker, so it never outlives its caller or the daemon.
package execs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// A spawner passes on only a worker's stdout, and keeps the end of its stderr. So a second worker
// lends its stdout for the command's stderr, which asks nothing new of a node.
const (
	lender = `echo $$; read _`
	// The shell only looks the program up. The arguments reach it as they are.
	starter = `exec 2>"/proc/$1/fd/1"; shift; exec "$@"`
)

const (
	chunkBytes = 32 << 10
	// signalled is what a shell adds to the number of the signal that ended a command.
	signalled = 128
)

// Command is a command that has started. Call [Command.Relay] once.
type Command struct {
	worker, stderr *spawnerproto.Process
	writing        sync.Mutex
}

// Start starts a command. The context bounds only the start.
func Start(ctx context.Context, spawner *spawnerproto.Client, spec spawnerproto.Spec) (*Command, error) {
	stderr, err := spawner.Start(ctx, spawnerproto.Spec{Argv: []string{"/bin/sh", "-c", lender}})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stderr.Close() })()
	var pid string
	if _, err := fmt.Fscanln(stderr, &pid); err != nil {
		return nil, errors.Join(errLost(), stderr.Close())
	}
	spec.Argv = slices.Concat([]string{"/bin/sh", "-c", starter, "firefly", pid}, spec.Argv)
	worker, err := spawner.Start(ctx, spec)
	if err != nil {
		return nil, errors.Join(err, stderr.Close())
	}
	return &Command{worker: worker, stderr: stderr}, nil
}

func errLost() *api.Error {
	return api.Errorf(api.CodeWorkerFailed, "the command was lost with its node or its spawner, and may have had effects; see `firefly node list`, then run it again")
}

// Feed returns once the command has room for the input, or has ended.
func (c *Command) Feed(input api.ExecInput) (err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if len(input.Data) > 0 {
		_, err = c.worker.Write(input.Data)
	}
	if err == nil && input.Close {
		err = c.worker.CloseWrite()
	}
	if err != nil {
		return api.Errorf(api.CodeInvalidState, "the command takes no more input: it has ended, or its input was closed")
	}
	return nil
}

// Relay sends the output until the command has ended, and ends the command when ctx does.
// Send is called by two goroutines, and keeps no part of the event.
func (c *Command) Relay(ctx context.Context, send func(api.ExecEvent)) (api.ExecExit, error) {
	end := func() { _, _ = c.stderr.Close(), c.worker.Close() } // neither can fail
	defer end()
	defer context.AfterFunc(ctx, end)()
	var streams sync.WaitGroup
	streams.Go(func() { relay(c.worker, func(data []byte) { send(api.ExecEvent{Stdout: data}) }) })
	streams.Go(func() { relay(c.stderr, func(data []byte) { send(api.ExecEvent{Stderr: data}) }) })
	exit := c.worker.Wait()
	_ = c.stderr.CloseWrite() // fails only if the lender has gone already
	streams.Wait()
	switch {
	case ctx.Err() != nil:
		return api.ExecExit{}, context.Cause(ctx)
	case exit.Cause == spawnerproto.OutOfMemory, exit.Cause == spawnerproto.Exited && exit.Stderr != "": // only the starter writes there
		return api.ExecExit{}, exit.Failure("the command")
	case exit.Cause != spawnerproto.Exited:
		return api.ExecExit{}, errLost()
	case exit.Signal != "":
		return api.ExecExit{Status: signalled + int(unix.SignalNum(exit.Signal)), Signal: exit.Signal}, nil
	}
	return api.ExecExit{Status: exit.Code}, nil
}

func relay(from io.Reader, send func([]byte)) {
	chunk := make([]byte, chunkBytes)
	for {
		n, err := from.Read(chunk)
		if n > 0 {
			send(chunk[:n])
		}
		if err != nil {
			return
		}
	}
}
