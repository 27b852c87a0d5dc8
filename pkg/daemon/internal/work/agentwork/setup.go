package agentwork

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// setupName ends the ID of an attempt's first setup worker. Any further one adds its number.
const setupName = "setup"

// setupSpec returns what a setup that is not confined runs with.
type setupSpec func() (spawnerproto.Spec, error)

// ready takes a workspace from being made to where the agent can start.
func (r *run) ready(ctx context.Context, spec setupSpec) error {
	job := r.Job
	plan, err := r.Checks.Plan(r.node, job.Recipe, job.Profile)
	if err != nil {
		return err
	}
	// No turn is paid for whose check could not run.
	if job.Recipe.HasCheck() && job.CheckRun.AttemptID == "" {
		if err := checks.Try(ctx, r.node, plan, job.Place); err != nil {
			return err
		}
	}
	switch {
	case job.BringIn != "":
		_, err = r.node.Helper.BringIn(ctx, nodeproto.BringInRequest{Workspace: job.Place, Commit: job.BringIn})
	case job.Place.Kind == nodeproto.Worktree:
		err = r.setUp(ctx, plan, spec)
	}
	if err != nil || job.Recipe == nil || len(job.Recipe.Protect) == 0 || job.Place.Kind == nodeproto.Worktree && !job.Recipe.OfStep {
		return err
	}
	return r.node.Helper.Furnish(ctx, nodeproto.FurnishRequest{Workspace: job.Place, Protect: job.Recipe.Protect, Step: protectedFrom(job)})
}

// protectedFrom returns the job's ID if its protected paths may have been changed by the steps before it.
func protectedFrom(job jobs.Job) string {
	if job.Recipe.OfStep {
		return job.ID
	}
	return ""
}

// setUp furnishes a worktree where no agent has yet been, and runs the setups.
func (r *run) setUp(ctx context.Context, plan checks.Plan, spec setupSpec) error {
	known, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (db.GetSetupRow, error) {
		return db.New(tx).GetSetup(ctx, r.Job.Place.ID)
	})
	if err != nil && !errors.Is(err, sql.ErrNoRows) || known.Done != 0 {
		return err
	}
	furnished := r.Job.Recipe != nil && r.Job.Recipe.Furnishings != nodeproto.Furnishings{}
	if furnished {
		if err := r.node.Helper.Furnish(ctx, nodeproto.FurnishRequest{Workspace: r.Job.Place, Furnishings: r.Job.Recipe.Furnishings}); err != nil {
			return err
		}
	}
	if len(plan.Setups) == 0 && (!furnished || !r.Job.Recipe.Submodules) {
		return r.write(ctx, r.markSetup(true))
	}
	if known.AttemptID != r.Job.AttemptID {
		if err := r.announceSetup(ctx, plan, known.AttemptID != ""); err != nil {
			return err
		}
	}
	var records []write
	var failure error
	for n := 0; n < len(plan.Setups) && failure == nil; n++ {
		var record write
		if record, failure = r.runSetup(ctx, plan, n, spec); record == nil {
			return failure
		}
		records = append(records, record)
	}
	if err := r.node.Helper.NoteSetup(ctx, r.Job.Place); err != nil {
		return err
	}
	if failure == nil {
		return r.write(ctx, append(records, r.markSetup(true))...)
	}
	r.closing = append(r.closing, records...)
	return failure
}

// ForgetSetup has a workspace set up again, since it is about to be made anew.
func ForgetSetup(ctx context.Context, tx *store.Tx, workspaceID string) error {
	return db.New(tx).SaveSetup(ctx, db.SaveSetupParams{WorkspaceID: workspaceID})
}

func (r *run) markSetup(done bool) write {
	return func(ctx context.Context, tx *store.Tx) error {
		return db.New(tx).SaveSetup(ctx, db.SaveSetupParams{WorkspaceID: r.Job.Place.ID, AttemptID: r.Job.AttemptID, Done: store.Flag(done)})
	}
}

func (r *run) announceSetup(ctx context.Context, plan checks.Plan, triedBefore bool) error {
	if triedBefore {
		// What the user has mended since the last try must not pass for this one's work.
		_, _ = r.node.Helper.CommitWorkspace(ctx, nodeproto.CommitRequest{Workspace: r.Job.Place})
	}
	writes := []write{r.markSetup(false)}
	for _, setup := range plan.Setups {
		writes = append(writes, r.published(api.EventJobNotice, api.JobNotice{Message: "running the setup: " + driver.Summary(setup.Command.String())}))
	}
	return r.write(ctx, writes...)
}

// runSetup returns a record if the command has run, and with it any failure. Setup has all the user's
// rights, so it is confined if an agent could have written the scripts that it runs.
func (r *run) runSetup(ctx context.Context, plan checks.Plan, n int, unconfined setupSpec) (record write, _ error) {
	if cause := r.StopCause(); cause != nil {
		return nil, cause
	}
	step, place, name := plan.Setups[n], r.Job.Place, setupName
	if n > 0 {
		name += strconv.Itoa(n)
	}
	deadline, err := r.deadline(ctx)
	if err != nil {
		return nil, err
	}
	if place.AgentsBase {
		confined := checks.Run{Plan: plan, Node: r.node, Workspace: place, Owner: r.Job.AttemptID, Since: time.Now(), Deadline: deadline}
		result, err := r.Checks.Confined(ctx, r.Stop, confined, name, step)
		if err != nil {
			return nil, err
		}
		record = r.setupRecord(step, map[string]any{"confined": true, "state": result.State}, result.Output, "")
		if result.State == api.CheckPassed {
			return record, nil
		}
		return record, r.setupFailure(step, result.Message)
	}
	spec, err := unconfined()
	if err != nil {
		return nil, err
	}
	spec.Argv, spec.Env = step.Command.Args(), append(slices.Clip(spec.Env), nodeproto.CheckoutVariable+"="+place.Checkout)
	if spec.TimeLimit = deadline.OnNode(); step.AtTop {
		spec.Dir = place.Top()
	}
	wait, cancel := r.UntilStop(ctx)
	defer cancel()
	output, exit, err := checks.Follow(ctx, wait, r.node.Spawner, r.Job.AttemptID+"-"+name, spec)
	if api.HasCode(err, api.CodeCLINotInstalled) {
		return nil, api.Errorf(api.CodeSetupFailed, "%s cannot start: %v, and resume the job", step.Source, err)
	} else if err != nil {
		return nil, err
	}
	record = r.setupRecord(step, exitDetail(exit), string(output), exit.Stderr)
	switch {
	case exit.Success():
		return record, nil
	case exit.Cause == spawnerproto.TimeLimit:
		return record, deadline.Missed
	case exit.Cause == spawnerproto.Lost:
		return record, jobs.ErrLost("the setup command vanished")
	}
	return record, r.setupFailure(step, exit.Failure("the setup command").Message)
}

// commandReport is the payload of a command's audit entry.
type commandReport struct {
	Argv   []string `json:"argv"`
	Stdout string   `json:"stdout"`
	Stderr string   `json:"stderr"`
}

func (r *run) setupRecord(step checks.Step, detail any, stdout, stderr string) write {
	return r.audited(audit.Entry{Kind: "workspace.setup", Detail: detail}, commandReport{step.Command.Args(), stdout, clip.End(stderr, stderrKept)})
}

func (r *run) setupFailure(step checks.Step, why string) *api.Error {
	if cause := r.StopCause(); cause != nil {
		return cause
	}
	advice := "fix " + step.Source + " and resume the job"
	if step.AtTop { // the job keeps the project's command as it was at submission
		advice = "fix the cause and resume the job, or change " + step.Source + ", trust that and submit the job again"
	}
	return api.Errorf(api.CodeSetupFailed, "%s; %s, or see `firefly job audit %s`", why, advice, r.Job.ID)
}
