package agentwork

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// errand is [run.turn] for a job that asks no model.
func (r *run) errand(ctx context.Context) (outcome jobs.Outcome, began bool, err error) {
	plan, err := r.Checks.Plan(r.node, r.Job.Recipe, r.Job.Profile)
	if err == nil {
		_, err = jobs.PrepareWorkspace(ctx, r.Store, r.node.Helper, r.Job)
	}
	if err == nil {
		err = r.ready(ctx, func() (spawnerproto.Spec, error) {
			plain, err := r.node.Helper.Confine(ctx, nodeproto.ConfineRequest{Workspace: r.Job.Place, Env: plan.Confine.Env, Unconfined: true})
			return spawnerproto.Spec{Env: plain.Env, Dir: r.Job.Place.Dir, Limits: plan.Limits, MaxOutput: int64(r.Limits().AttemptOutput)}, err
		})
	}
	switch {
	case err != nil:
	case r.Job.Errand.Command.IsZero():
		outcome.Result.Text, err = r.gather(ctx)
	default:
		outcome, err = r.command(ctx, plan)
	}
	if err != nil {
		outcome, err = r.abandon(ctx, err)
		return outcome, false, err
	}
	return outcome, true, nil
}

func (r *run) command(ctx context.Context, plan checks.Plan) (outcome jobs.Outcome, _ error) {
	if cause := r.StopCause(); cause != nil && !r.Recovered {
		return outcome, cause
	}
	stdin, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (string, error) { return jobs.TurnPrompt(ctx, tx, r.Job) })
	if err != nil {
		return outcome, err
	}
	deadline, err := r.deadline(ctx)
	if err != nil {
		return outcome, err
	}
	command := r.Job.Errand.Command
	answer, err := r.Checks.Command(ctx, r.Stop, checks.Run{Plan: plan, Node: r.node, Workspace: r.Job.Place, Owner: r.Job.AttemptID, Deadline: deadline}, command, stdin)
	if err != nil {
		return outcome, err
	}
	outcome = jobs.Outcome{Err: answer.Failure, CPUTime: answer.Exit.CPUTime, PeakMemory: answer.Exit.PeakMemory}
	if !r.Job.Recipe.HasCheck() || answer.Failure != nil {
		r.ended(&outcome, answer.Exit.EndedAt)
	}
	report := commandReport{Argv: command.Args(), Stdout: answer.Stdout, Stderr: clip.End(answer.Exit.Stderr, stderrKept)}
	if answer.Failure == nil {
		// As in a shell's $(...), so that an answer can be compared and joined.
		outcome.Result.Text, report.Stdout = strings.TrimRight(answer.Stdout, "\r\n"), ""
	}
	r.closing = append(r.closing, r.audited(audit.Entry{Kind: "command.run", Detail: exitDetail(answer.Exit)}, report))
	return outcome, nil
}

// gather merges and removes the job's forks, and returns the commit that the workspace is then at.
func (r *run) gather(ctx context.Context) (head string, _ error) {
	for _, id := range r.Job.Errand.Merge {
		if err := r.closeFork(ctx, id, true); err != nil {
			return "", err
		}
	}
	for _, id := range r.Job.Errand.Drop {
		if err := r.closeFork(ctx, id, false); err != nil {
			return "", err
		}
	}
	if r.Job.Recipe.HasCheck() { // which commits by itself, and must not have its own files committed
		return "", nil
	}
	committed, err := r.node.Helper.CommitWorkspace(ctx, r.Job.CommitRequest())
	if err == nil && r.Job.Errand.Share {
		err = r.node.Helper.BringHome(ctx, r.Job.Place, committed.Head)
	}
	if err == nil {
		r.closing = append(r.closing, jobs.RecordCommit(r.Job, committed))
	}
	return committed.Head, err
}

// closeFork cleans by force, which keeps even work that is dropped in a commit that the fork's job names.
func (r *run) closeFork(ctx context.Context, id string, merge bool) error {
	fork, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, id) })
	switch {
	case err != nil || fork.Cleaned != nil:
		return err
	case r.StopCause() != nil:
		return r.StopCause()
	case !fork.State.Ended() || fork.TakeOver != nil:
		return api.Errorf(api.CodeInvalidState, "%s is at work in its fork again; wait until it has ended, then retry the workflow", id)
	}
	holder, err := r.Fleet.Get(fork.Node)
	if err != nil {
		return err
	}
	var commit string
	if merge {
		request := nodeproto.MergeForkRequest{Workspace: r.Job.Place, Fork: fork.Place, Message: fork.Subject() + "\n\nFirefly-Job: " + id}
		if commit, err = r.node.Helper.MergeFork(ctx, holder.Helper, request); err != nil {
			return err
		}
	}
	removed, err := holder.Helper.CleanWorkspace(ctx, nodeproto.CleanRequest{Workspace: fork.Place, Force: true})
	if err != nil {
		return err
	}
	return r.write(ctx, func(ctx context.Context, tx *store.Tx) error {
		fork, err := jobs.Get(ctx, tx, id)
		if err != nil {
			return err
		}
		fate := fork.Fate
		if fate.Cleaned = (&api.Cleaned{At: tx.Now, Saved: removed.Saved, SavedIn: removed.SavedIn}); merge {
			fate.Merged = &api.Merged{At: tx.Now, Into: r.Job.Place.Branch, Commit: commit}
		}
		if _, err := r.Queue.SetFate(ctx, tx, fork, fate); err != nil {
			return err
		}
		_, err = audit.Append(ctx, tx, audit.Entry{Kind: "workspace.clean", JobID: id, Detail: map[string]any{"workspace_of": id, "commit": commit, "saved": removed.Saved}})
		return err
	})
}
