// Package checks runs the commands that prove work: confined, under a shim, on the work's node.
//
// It stores nothing. A run is repeated under the same owner after a restart, and then finds its workers as they are.
package checks

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// losses is how often a command is started that is killed, or whose shim is. Being confined, it is safe to repeat.
	losses = 3
	// notFound is the status with which a [nodeproto.Confinement] says that there is no such program.
	notFound = 127
)

// Runner runs checks. It is safe for concurrent use.
type Runner struct {
	Profiles *profiles.Registry
	Limits   func() config.Limits
	// Observe is told of each run that has been recorded.
	Observe func(stage Stage, state api.CheckState, took time.Duration)
}

// Stage says what a check is run for.
type Stage string

// The stages.
const (
	AfterTurn     Stage = "turn"
	BeforeLanding Stage = "landing"
)

// Run is one run of a plan.
type Run struct {
	Plan
	Node      *nodes.Node
	Workspace nodeproto.Workspace
	// Owner begins the IDs of its workers, and Since is when it first began.
	Owner string
	Since time.Time
	// SetUp runs the plan's setups first.
	SetUp    bool
	Deadline Deadline
}

// Result is how a run came out.
type Result struct {
	State api.CheckState
	// Message says in a sentence why it did not pass, and Output is the end of what was printed.
	Message, Output string
	// Fault is set if the run says nothing of the work, as when the check cannot start.
	Fault *api.Error
	// SetUp says that the setups were run, and succeeded.
	SetUp bool
	// EndedAt is zero if no command ran.
	EndedAt time.Time
}

// NotRun is the result of a check that a fault has kept from running.
func NotRun(fault *api.Error) Result {
	return Result{State: api.CheckNotRun, Message: fault.Message, Fault: fault}
}

// Try refuses if the node could not confine a plan's commands.
func Try(ctx context.Context, node *nodes.Node, plan Plan, workspace nodeproto.Workspace) error {
	plan.Confine.Workspace, plan.Confine.Try = workspace, true
	_, err := node.Helper.Confine(ctx, plan.Confine)
	return err
}

// Run returns once no process is left. It ends the run when stop does, whose cause is then the fault.
func (r *Runner) Run(ctx, stop context.Context, run Run) (Result, error) {
	for n, setup := range run.Setups {
		if !run.SetUp {
			break
		}
		result, err := r.Confined(ctx, stop, run, "again"+strconv.Itoa(n), setup)
		if err != nil || result.State != api.CheckPassed {
			return result, err
		}
	}
	result, err := r.Confined(ctx, stop, run, "check", run.Check)
	result.SetUp = run.SetUp
	return result, err
}

// Confined runs one step of a plan, under a name of its own. A setup has the network too.
func (r *Runner) Confined(ctx, stop context.Context, run Run, name string, step Step) (Result, error) {
	what, limit := "the check", time.Duration(r.Limits().CheckTimeout)
	if run.Confine.Workspace = run.Workspace; step.Source != "" {
		what, run.Confine.Network = step.Source, true
	}
	confined, err := run.Node.Helper.Confine(ctx, run.Confine)
	if err != nil {
		return Result{}, err
	}
	spec := spawnerproto.Spec{
		Argv: slices.Concat(confined.Argv, step.Command.Args()), Env: confined.Env, Dir: run.Workspace.Dir,
		Limits: run.Limits, MaxOutput: int64(r.Limits().AttemptOutput),
	}
	if step.AtTop {
		spec.Dir = confined.Top
	}
	deadline := Deadline{At: run.Since.Add(limit)}
	wait, cancel := context.WithDeadline(ctx, deadline.At)
	if run.Deadline.Missed != nil && run.Deadline.At.Before(deadline.At) {
		deadline = run.Deadline
	}
	spec.TimeLimit = deadline.OnNode()
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	output, exit, err := followThroughLosses(ctx, wait, run.Node.Spawner, run.Owner+"-"+name, spec)
	if err != nil {
		return Result{}, err
	}
	result := Result{State: api.CheckFailed, Message: exit.Failure(what).Message}
	switch {
	case exit.Success() && len(output) > 0:
		result = Result{State: api.CheckPassed}
	case exit.Cause == spawnerproto.Stopped && stop.Err() != nil:
		result = NotRun(api.AsError(context.Cause(stop)))
	case exit.Cause == spawnerproto.TimeLimit && deadline.Missed != nil:
		result = NotRun(deadline.Missed)
	case exit.Cause == spawnerproto.Stopped, exit.Cause == spawnerproto.TimeLimit:
		result.State, result.Message = api.CheckTimedOut, fmt.Sprintf("%s did not finish within limits.check_timeout, which is %s", what, limit)
	case exit.Cause == spawnerproto.Lost:
		result = NotRun(api.Errorf(api.CodeJobInterrupted, "%s was killed %d times, by something other than Firefly; try again", what, losses))
	case len(output) > 0 || exit.Cause != spawnerproto.Exited || exit.Signal != "":
	case exit.Code == notFound:
		result = NotRun(api.Errorf(api.CodeCheckFailed, "%s cannot start: there is no program %q where it can see", what, step.Command.Args()[0]))
	default:
		result = NotRun(bubblewrap.Unavailable(exit.Stderr))
	}
	result.Output, result.EndedAt = printed(output), exit.EndedAt
	return result, nil
}

func followThroughLosses(ctx, wait context.Context, spawner *spawnerproto.Client, id string, spec spawnerproto.Spec) ([]byte, spawnerproto.Exit, error) {
	for try := 1; ; try++ {
		output, exit, err := Follow(ctx, wait, spawner, id, spec)
		if api.HasCode(err, api.CodeNotFound) { // the spool went with the shim
			exit.Cause, err = spawnerproto.Lost, nil
		}
		// A kill from outside says nothing of the work. Lack of memory has a cause of its own.
		if exit.Cause == spawnerproto.Exited && exit.Signal == "SIGKILL" {
			exit.Cause = spawnerproto.Lost
		}
		if err != nil || exit.Cause != spawnerproto.Lost || try == losses {
			return output, exit, err
		}
		if err := spawner.Release(ctx, id); err != nil {
			return nil, exit, err
		}
	}
}
