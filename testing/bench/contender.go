package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// The contenders.
const (
	perRequest = "CLI started per request"
	peer       = peerName + " " + peerVersion
	floor      = "floor: warm CLI, driven directly"
	firefly    = "Firefly"
	varying    = "Firefly, new system prompt and functions"
)

// contender is one way to get the answer from a CLI.
type contender struct {
	name string
	// cold is set if no request affects the next, so a few samples will do.
	cold bool
	// open starts whatever the given number of concurrent callers need.
	open func(ctx context.Context, callers int) (*entry, error)
}

// entry is a contender that is ready for requests.
type entry struct {
	callers   []caller
	processes func() []procs.Process
	close     func()
}

// caller makes requests one after another.
type caller interface {
	// prepare does what can be done before the next request comes.
	prepare(ctx context.Context) error
	ask(ctx context.Context) (timing, error)
}

// timing is the time from making a request to its first text, and to its end.
type timing struct{ first, total time.Duration }

// stopwatch times one answer as it arrives.
type stopwatch struct {
	began time.Time
	first time.Duration
	text  string
}

func startStopwatch() *stopwatch { return &stopwatch{began: time.Now()} }

func (s *stopwatch) add(delta string) {
	if s.text == "" {
		s.first = time.Since(s.began)
	}
	s.text += delta
}

// stop fails unless the model's answer came through, so no error counts as fast.
func (s *stopwatch) stop() (timing, error) {
	if s.text != answer {
		return timing{}, fmt.Errorf("the answer was %q, want %q", s.text, answer)
	}
	return timing{s.first, time.Since(s.began)}, nil
}

// contenders are all that suit the CLI. The varying one uses the given profile.
func (r *rig) contenders(profile string) []contender {
	other := *r.firefly
	other.model = "bridge/" + profile
	service := func(c caller) func(context.Context, int) (*entry, error) {
		return func(_ context.Context, callers int) (*entry, error) {

			return &entry{callers: slices.Repeat([]caller{c}, callers), processes: r.inside, close: func() {}}, nil
		}
	}
	contenders := []contender{{name: perRequest, cold: true, open: r.openCold}}
	openFloor := r.openCodexFloor
	if r.provider == scripted.Claude {
		contenders, openFloor = append(contenders, contender{name: peer, cold: true, open: r.openPeer}), r.openClaudeFloor
	}
	return append(contenders,
		contender{name: floor, open: openFloor},
		contender{name: firefly, open: service(r.firefly)},
		contender{name: varying, open: service(varyingGateway{&other})},
	)
}

// inside lists every process of the service.
func (r *rig) inside() []procs.Process {
	own, workers := r.service()
	return append(own, workers...)
}

// outside lists the processes that the benchmark started beside the service.
func (r *rig) outside() []procs.Process {
	service := r.inside()
	return slices.DeleteFunc(r.suite.Processes(), func(p procs.Process) bool {
		return slices.ContainsFunc(service, func(q procs.Process) bool { return q.PID == p.PID })
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
