package checks

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// quotedBytes is how much of a failed command's standard output its error has.
const quotedBytes = 1000

// Answer is what a workflow's command has come to.
type Answer struct {
	Stdout string
	Exit   spawnerproto.Exit
	// Failure is nil if it has succeeded.
	Failure *api.Error
}

// Command runs a workflow's command, confined as a check is. Its worker has the owner's own ID. Unlike a
// check it may have effects that count, so one that is lost is not run again.
func (r *Runner) Command(ctx, stop context.Context, run Run, command api.Command, stdin string) (Answer, error) {
	run.Confine.Workspace, run.Confine.Piped = run.Workspace, true
	confined, err := run.Node.Helper.Confine(ctx, run.Confine)
	if err != nil {
		return Answer{}, err
	}
	limit := r.Limits().RequestBody
	spec := spawnerproto.Spec{Argv: slices.Concat(confined.Argv, command.Args()), Env: confined.Env, Dir: run.Workspace.Dir, Limits: run.Limits, MaxOutput: int64(limit)}
	spec.TimeLimit = run.Deadline.OnNode()
	wait, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	output, exit, err := converse(ctx, wait, run.Node.Spawner, run.Owner, spec, []byte(stdin), int(limit))
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Stdout: printed(output), Exit: exit}
	switch {
	case exit.Success() && len(output) > 0:
	case exit.Cause == spawnerproto.Stopped && stop.Err() != nil:
		answer.Failure = api.AsError(context.Cause(stop))
	case exit.Cause == spawnerproto.TimeLimit && run.Deadline.Missed != nil:
		answer.Failure = run.Deadline.Missed
	case exit.Cause == spawnerproto.Lost:
		answer.Failure = api.Errorf(api.CodeJobInterrupted, "the command was lost; check its effects, then retry the workflow")
	case exit.Cause == spawnerproto.OutputLimit:
		answer.Failure = api.Errorf(api.CodeOutputTooLarge, "the command printed more than %v; have it print less, or raise limits.request_body", limit)
	case len(output) > 0 || exit.Cause != spawnerproto.Exited || exit.Signal != "":
		answer.Failure = api.Errorf(api.CodeCommandFailed, "%s%s", exit.Failure("the command").Message, lastWords(answer.Stdout))
	case exit.Code == notFound:
		answer.Failure = api.Errorf(api.CodeCommandFailed, "the command cannot start: there is no program %q where it can see", command.Args()[0])
	default:
		answer.Failure = bubblewrap.Unavailable(exit.Stderr)
	}
	return answer, nil
}

// printed leaves out the line break with which a confinement says that the command has started.
func printed(output []byte) string {
	return string(bytes.ToValidUTF8(bytes.TrimPrefix(output, []byte("\n")), []byte("\ufffd")))
}

func lastWords(stdout string) string {
	if stdout = strings.TrimSpace(stdout); stdout == "" {
		return ""
	}
	return fmt.Sprintf("; its output ends %q", clip.End(stdout, quotedBytes))
}
