package agentwork

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// interruptGrace is how long a CLI has to end its turn when asked.
	interruptGrace = 5 * time.Second
	// exitGrace is how long it then has to save its session and leave.
	exitGrace = 2 * time.Second
	// stderrKept is more than a shim reports, and so bounds only a faulty node.
	stderrKept = 128 << 10
)

// worker is a CLI process, and the driver that leads it. After an error it is
// of no more use, since it may be ahead of what is stored.
type worker struct {
	*run
	checkpoint
	task   driver.Task
	driver driver.Driver
	orders orders

	// partial is what has been read beyond the checkpoint's offset.
	partial []byte
	// excess is set once a line, or all the output, has passed its limit. Nothing after that is read.
	excess *api.Error
	exit   *spawnerproto.Exit
	// metered is the usage that has been recorded, and overdrawn is set once that has reached a budget.
	metered   api.Usage
	overdrawn *api.Error
	// heard is when the CLI last wrote, or was written to.
	heard time.Time
}

func newWorker(r *run, task driver.Task) *worker {
	w := &worker{run: r, task: task, heard: time.Now(), driver: provider.Of(task.Provider).NewDriver(task)}
	w.State = w.driver.State()
	return w
}

// follow leads the turn to its end, and returns once no process is left and all
// the output is committed. Each stage is passed over if the one before settled it.
func (w *worker) follow(ctx context.Context) error {
	turnEnded := func() bool { return w.driver.Outcome().Done }
	exited := func() bool { return w.exit != nil }

	changed, unwatch := w.Queue.Watch(w.Job.ID)
	defer unwatch()
	w.orders = orders{changed: changed}

	wait, cancel := w.UntilStop(ctx)
	defer cancel()
	// A turn whose answer may already be paid for is spared.
	overspends := func() bool { return w.overdrawn != nil && w.UsingTools && !turnEnded() }
	if err := w.pump(ctx, wait, func() bool { return turnEnded() || overspends() || w.Stopping != nil }); err != nil {
		return err
	}
	if w.Stopping = cmp.Or(w.Stopping, w.StopCause()); w.Stopping == nil && overspends() {
		w.Stopping = w.overdrawn
	}
	if w.Stopping != nil && w.exit == nil {
		var step driver.Step
		w.driver.Stop(&step)
		w.enqueue(spawnerproto.Input{TimeLimit: checks.OnNode(interruptGrace + exitGrace)})
		if err := w.commit(ctx, step); err != nil {
			return err
		}
		if err := w.pumpFor(ctx, interruptGrace, turnEnded); err != nil {
			return err
		}
	}
	if turnEnded() {
		if err := w.pumpFor(ctx, exitGrace, exited); err != nil {
			return err
		}
	}
	if exited() {
		return nil
	}
	exit, err := w.node.Spawner.Stop(ctx, w.Job.AttemptID)
	if err != nil {
		return w.vanished(err)
	}
	err = w.pump(ctx, ctx, exited)
	w.exit = &exit
	return err
}

func (w *worker) pumpFor(ctx context.Context, limit time.Duration, enough func() bool) error {
	wait, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return w.pump(ctx, wait, enough)
}

// pump exchanges input and output until there is enough, no more is to be had, or wait ends.
func (w *worker) pump(ctx, wait context.Context, enough func() bool) error {
	for w.exit == nil && w.excess == nil && !enough() {
		// What has been approved must not begin once the attempt is to stop.
		if w.StopCause() == nil {
			if err := w.obey(ctx); err != nil {
				return err
			}
		}
		chunk, err := w.exchange(wait)
		if err != nil && wait.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errSilent) {
			w.Stopping = api.Errorf(api.CodeProviderUnreachable, "%s said nothing for %s (limits.agent_silence); it may be waiting out a usage limit, or for a subagent or a sign-in",
				w.task.Provider.Title(), time.Duration(w.Limits().AgentSilence))
			return nil
		}
		if err != nil {
			return w.vanished(err)
		}
		step := w.consume(chunk)
		if err := w.commit(ctx, step, w.noteEnd(chunk)...); err != nil {
			return err
		}
	}
	return nil
}

// exchange sends what is in the outbox, and waits for more output.
func (w *worker) exchange(ctx context.Context) (spawnerproto.Chunk, error) {
	for ; len(w.Outbox) > 0; w.Outbox = w.Outbox[1:] {
		if err := w.node.Spawner.Send(ctx, w.Job.AttemptID, w.Outbox[0]); err != nil {
			return spawnerproto.Chunk{}, err
		}
		w.heard = time.Now()
	}
	return w.untilOrder(ctx, w.read)
}

var errSilent = errors.New("the CLI is silent")

// read waits for more output, but not for ever from a CLI that owes some.
func (w *worker) read(ctx context.Context) (spawnerproto.Chunk, error) {
	if cli, ok := w.driver.(driver.Taciturn); ok && cli.OwesOutput() && w.Stopping == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, w.heard.Add(time.Duration(w.Limits().AgentSilence)), errSilent)
		defer cancel()
	}
	chunk, err := w.node.Spawner.Read(ctx, w.Job.AttemptID, w.Offset+int64(len(w.partial)))
	if len(chunk.Data) > 0 {
		w.heard = time.Now()
	} else if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		err = errSilent
	}
	return chunk, err
}

// consume gives the driver each line that the chunk completes.
func (w *worker) consume(chunk spawnerproto.Chunk) (step driver.Step) {
	for piece := range bytes.Lines(chunk.Data) {
		if w.excess = w.checkSize(int64(len(w.partial) + len(piece))); w.excess != nil {
			return step
		}
		w.partial = append(w.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			w.driver.Line(&step, w.partial)
			w.Offset += int64(len(w.partial))
			w.partial = nil // the step may still refer to the line
		}
	}
	w.exit = chunk.Exit
	return step
}

// checkSize refuses the next line, of which so many bytes have come.
func (w *worker) checkSize(line int64) *api.Error {
	switch cli := w.task.Provider.Title(); {
	case line > int64(w.Limits().WorkerLine):
		return api.Errorf(api.CodeOutputTooLarge, "%s wrote a line longer than limits.worker_line allows", cli)
	case w.MaxOutput > 0 && w.Offset+line > w.MaxOutput:
		return spawnerproto.Exit{Cause: spawnerproto.OutputLimit}.Failure(cli)
	}
	return nil
}

// vanished takes a worker that its spawner has no record of for lost. It returns any other error.
func (w *worker) vanished(err error) error {
	if !api.HasCode(err, api.CodeNotFound) {
		return err
	}
	w.exit = &spawnerproto.Exit{Cause: spawnerproto.Lost, Code: -1}
	return nil
}

// outcome lets a turn that the CLI finished stand, however the process ended afterwards.
func (w *worker) outcome() jobs.Outcome {
	turn := w.driver.Outcome()
	turn.Usage.Partial = turn.Usage.Partial || !turn.Done || turn.Stopped || turn.Error != nil && inference.MayHideUsage(turn.Error)
	outcome := jobs.Outcome{
		Asked:   true,
		Result:  inference.Result{Text: turn.Text, Finish: inference.FinishEnd, Usage: turn.Usage},
		CPUTime: w.exit.CPUTime, PeakMemory: w.exit.PeakMemory, EndedAt: w.EndedAt,
	}
	cli := w.task.Provider.Title()
	switch {
	case turn.Done && !turn.Stopped:
		if outcome.Err = turn.Error; turn.RetryAfter > 0 {
			outcome.Err.RetryAt = time.Now().Add(turn.RetryAfter).UTC()
		}
	case w.exit.Cause == spawnerproto.Lost && !turn.Done:
		outcome.Err = jobs.ErrLost(cli + " was killed together with its supervisor, or the machine or the user's session was shut down")
	case w.excess != nil:
		outcome.Err = w.excess
	case w.Stopping != nil:
		outcome.Err = w.Stopping
	case w.exit.Cause == spawnerproto.TimeLimit:
		outcome.Err = jobs.ErrTimedOut(w.Job)
	default:
		outcome.Err = w.exit.Failure(cli)
	}
	return outcome
}

func (w *worker) exitRecord() write {
	var evidence any
	if w.exit.Stderr != "" {
		evidence = map[string]string{"stderr": clip.End(w.exit.Stderr, stderrKept)}
	}
	return w.audited(audit.Entry{Kind: "agent.exit", Detail: exitDetail(*w.exit)}, evidence)
}

func exitDetail(exit spawnerproto.Exit) any {
	return struct {
		Cause  spawnerproto.Cause `json:"cause"`
		Code   int                `json:"code"`
		Signal string             `json:"signal,omitempty"`
	}{exit.Cause, exit.Code, exit.Signal}
}
