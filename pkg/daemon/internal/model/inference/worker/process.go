package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/jsonlines"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// stopGrace is short because an inference worker has nothing to save.
	stopGrace = 2 * time.Second

	// A process is replaced at this age, or when it has grown this much since its first conversation.
	maxAge            = time.Hour
	maxMemoryGrowth   = 128 << 20
	maxExtraProcesses = 8
	// Measuring scans the process table, so it waits for this many conversations or this long.
	measureEvery    = 8
	measureInterval = 10 * time.Second
)

// Environment is all that a driver needs to run one profile's CLI.
type Environment struct {
	Profile      config.Profile
	Limits       config.Limits
	Installation nodeproto.Installation
	Node         *nodes.Node
	// Name is the profile's.
	Name string
	// RenewSignIn returns once a new process would find a sign-in that has not expired.
	RenewSignIn func(context.Context) error
	// Observe is told of usage limits as the CLI reports them. It must not block.
	Observe func(inference.Quota)
	// Census counts the processes that are started.
	Census *Census
}

// Process is a running CLI, with its stream of JSON lines. It is safe for concurrent use.
type Process struct {
	*jsonlines.Stream
	title     string
	child     *spawnerproto.Process
	census    *Census
	started   time.Time
	memoryMax int64
	memory    atomic.Int64

	mu         sync.Mutex
	uses       int
	measuredAt time.Time
	baseline   spawnerproto.Usage
	worn       bool
}

// Spawn starts the CLI with further arguments and environment.
func (e Environment) Spawn(ctx context.Context, args, env []string) (*Process, error) {
	child, err := e.Node.Spawner.Start(ctx, spawnerproto.Spec{
		Argv:   slices.Concat(e.Installation.Argv, args),
		Env:    slices.Concat(e.Installation.InferenceEnv, env),
		Dir:    e.Installation.NeutralDir,
		Grace:  stopGrace,
		Limits: profiles.WorkerLimits(e.Profile),
	})
	if err != nil {
		return nil, err
	}
	p := &Process{
		Stream:    jsonlines.Open(output{child}, int(e.Limits.WorkerLine)),
		title:     e.Profile.Provider.Title(),
		child:     child,
		census:    e.Census,
		started:   time.Now(),
		memoryMax: int64(e.Profile.MemoryMax),
	}
	p.census.add(p)
	return p, nil
}

// output reports the end of a process's output only once its exit is known, which
// follows closely. A reader that then closes the process does not hide why it ended.
type output struct{ *spawnerproto.Process }

func (o output) Read(b []byte) (int, error) {
	n, err := o.Process.Read(b)
	if err != nil {
		select {
		case <-o.Done():
		case <-time.After(stopGrace):
		}
	}
	return n, err
}

// Close ends the process and its descendants, and waits for that. It may be called again.
func (p *Process) Close() error {
	defer p.census.remove(p)
	return p.Stream.Close()
}

// Failure explains why reading from the process failed with cause.
func (p *Process) Failure(cause error) *api.Error {
	if errors.Is(cause, jsonlines.ErrLineTooLong) {
		return api.Errorf(api.CodeOutputTooLarge, "%s wrote a line longer than limits.worker_line allows", p.title)
	}
	select {
	case <-p.child.Done():
		if exit := p.child.Wait(); exit.Cause != spawnerproto.Stopped {
			return exit.Failure(p.title)
		}
	default:
	}
	return api.Errorf(api.CodeWorkerFailed, "the connection to %s failed: %v", p.title, cause)
}

// Hung is the error of a process that did not reply in time.
func (p *Process) Hung() *api.Error {
	return api.Errorf(api.CodeWorkerFailed, "%s stopped responding, and has been replaced; send the request again", p.title)
}

// Worn counts a finished conversation, and reports whether the process should be replaced.
func (p *Process) Worn(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.uses++
	if !p.worn && (p.uses%measureEvery == 0 || time.Since(p.measuredAt) > measureInterval) {
		p.measuredAt = time.Now()
		p.worn = time.Since(p.started) > maxAge || p.overgrown(ctx)
	}
	return p.worn
}

func (p *Process) overgrown(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, ReplyTimeout)
	defer cancel()
	usage, err := p.child.Usage(ctx)
	if err != nil {
		return true
	}
	p.memory.Store(usage.Memory)
	if p.baseline.Processes == 0 {
		p.baseline = usage
	}
	allowed := int64(maxMemoryGrowth)
	if headroom := p.memoryMax - p.baseline.Memory; headroom > 0 {
		allowed = min(allowed, headroom/2) // Leave before the cgroup's limit fails a request.
	}
	return usage.Memory-p.baseline.Memory > allowed || usage.Processes-p.baseline.Processes > maxExtraProcesses
}
