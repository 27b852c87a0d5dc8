package shim

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
)

// The methods of a spooled worker's shim. A shim outlives upgrades, so every later
// spawner must be able to call them as they are.
const (
	// PingMethod returns at once.
	PingMethod transport.Method[transport.None, transport.None] = "/v1/ping"
	// AwaitMethod returns when there is output past the offset, or the exit is on disk.
	AwaitMethod transport.Method[int64, transport.None]              = "/v1/await"
	SendMethod  transport.Method[spawnerproto.Input, transport.None] = "/v1/send"
	// StopMethod returns when the exit is on disk.
	StopMethod transport.Method[spawnerproto.Cause, transport.None] = "/v1/stop"
)

// answerTimeout lets calls that the worker's end has just woken finish.
const answerTimeout = time.Second

type spooledWorker struct {
	*worker
	dir    spool.Dir
	input  *inputQueue
	output *outputFile
	// patience for a full disk ends, by giveUp, once the worker is told to stop.
	patience context.Context //nolint:containedctx // the worker's own lifetime
	giveUp   context.CancelFunc
}

func runSpooled(o order, control *os.File) error {
	socket := inherit(listenerFD)
	listener, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close()); err != nil {
		return err
	}
	pipes, stdio, err := NewPipes()
	if err != nil {
		return err
	}
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer pipes.Close()
	s, err := beginSpooled(o)
	if err == nil {
		s.worker, err = startWorker(o, stdio)
	}
	if err != nil {
		acknowledge(control, errors.Join(err, o.Spool.Remove()))
		return err
	}
	acknowledge(control, nil)
	deadline := time.AfterFunc(cmp.Or(o.Spec.TimeLimit, math.MaxInt64), func() { s.stop(spawnerproto.TimeLimit) })
	defer deadline.Stop()
	return s.serve(listener, func(ended context.Context) spawnerproto.Exit {
		feeding.Go(func() { s.input.feed(ended, pipes.In, deadline) })
		return s.spoolToEnd(pipes)
	})
}

// beginSpooled records that the worker, which the caller adds, is about to start.
func beginSpooled(o order) (*spooledWorker, error) {
	file, err := o.Spool.Begin(spool.Record{StartedAt: time.Now().UTC(), Cgroup: o.Cgroup, Marker: o.Marker})
	if err != nil {
		return nil, err
	}
	s := &spooledWorker{dir: o.Spool, input: newInputQueue(), output: &outputFile{file: file, limit: o.Spec.MaxOutput}}
	s.patience, s.giveUp = context.WithCancel(context.Background())
	return s, nil
}

// serve answers the spawner until run has returned, and its result is on disk.
func (s *spooledWorker) serve(listener net.Listener, run func(ended context.Context) spawnerproto.Exit) error {
	ended, announceEnd := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer announceEnd()
	serving.Go(func() {
		if transport.Serve(ended, s.handler(ended), answerTimeout, transport.SameUser(listener)) != nil {
			s.stop(spawnerproto.Lost)
		}
	})
	exit := run(ended)
	return awaitRoom(s.patience, func() error { return s.dir.End(exit) })
}

// spoolToEnd returns once the worker has ended and all of its output is on disk.
func (s *spooledWorker) spoolToEnd(pipes *Pipes) spawnerproto.Exit {
	var (
		spooling sync.WaitGroup
		failure  error
		draining atomic.Bool
	)
	// Time spent waiting for room does not count against what is left in the pipe.
	allowDrain := func() {
		if draining.Load() {
			_ = pipes.Out.SetReadDeadline(time.Now().Add(drainTimeout))
		}
	}
	spooling.Go(func() {
		if _, failure = io.Copy(patientWriter{s.patience, s.output, allowDrain}, pipes.Out); failure != nil {
			s.stop(spawnerproto.Lost)
			_, _ = io.Copy(io.Discard, pipes.Out) // a worker blocked in a write cannot end gracefully
		}
	})
	exit := s.end(s.awaitEnd())
	if exit.Cause != spawnerproto.Exited {
		s.giveUp()
	}
	draining.Store(true)
	allowDrain()
	exit.Stderr = pipes.FinalStderr()
	spooling.Wait()

	if errors.Is(failure, os.ErrDeadlineExceeded) {
		failure = nil
	}
	failure = errors.Join(failure, s.output.file.Sync())
	if errors.Is(failure, errOutputLimit) {
		exit.Cause = spawnerproto.OutputLimit
	} else if failure != nil {
		exit.Cause = spawnerproto.Lost
		exit.Stderr += "\n" + Name + ": " + failure.Error()
	}
	return exit
}

func (s *spooledWorker) handler(ended context.Context) http.Handler {
	var none transport.None
	mux := http.NewServeMux()
	PingMethod.Handle(mux, func(context.Context, transport.None) (transport.None, error) { return none, nil })
	AwaitMethod.Handle(mux, func(ctx context.Context, offset int64) (transport.None, error) {
		select {
		case <-s.output.grownPast(offset):
		case <-ended.Done():
		case <-ctx.Done():
		}
		return none, ctx.Err()
	})
	SendMethod.Handle(mux, func(ctx context.Context, input spawnerproto.Input) (transport.None, error) {
		return none, s.input.add(ctx, input)
	})
	StopMethod.Handle(mux, func(ctx context.Context, cause spawnerproto.Cause) (transport.None, error) {
		s.stop(cause)
		s.giveUp()
		select {
		case <-ended.Done():
		case <-ctx.Done():
		}
		return none, ctx.Err()
	})
	return transport.Identify(transport.Shim, mux)
}
