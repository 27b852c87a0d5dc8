package agentwork

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agentwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// setupSuffix makes the ID of an attempt's setup worker.
	setupSuffix = "-setup"
	// setupOutputKept is how much of the end of a setup's output is audited.
	setupOutputKept = 1 << 20
)

// setUp runs the profile's setup in a worktree where no agent has yet been. It
// has no sandbox, so it must never run a script that an agent could have written.
func (r *run) setUp(ctx context.Context, profile *profiles.Profile, spec spawnerproto.Spec) error {
	if r.Job.Place.Kind != nodeproto.Worktree {
		return nil
	}
	known, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (db.GetSetupRow, error) {
		return db.New(tx).GetSetup(ctx, r.Job.Place.ID)
	})
	if err != nil && !errors.Is(err, sql.ErrNoRows) || known.Done != 0 {
		return err
	}
	mark := func(done int64) write {
		return func(ctx context.Context, tx *store.Tx) error {
			return db.New(tx).SaveSetup(ctx, db.SaveSetupParams{WorkspaceID: r.Job.Place.ID, AttemptID: r.Job.AttemptID, Done: done})
		}
	}
	if spec.Argv = profile.Config.Setup; len(spec.Argv) == 0 {
		return r.write(ctx, mark(1))
	}
	if known.AttemptID != r.Job.AttemptID {
		notice := api.JobNotice{Message: "running the setup: " + driver.Summary(strings.Join(spec.Argv, " "))}
		if err := r.write(ctx, mark(0), r.published(api.EventJobNotice, notice)); err != nil {
			return err
		}
	}
	output, exit, err := r.runSetup(ctx, spec)
	if api.HasCode(err, api.CodeCLINotInstalled) {
		return api.Errorf(api.CodeSetupFailed, "profiles.%s.setup cannot start: %v, and resume the job", profile.Name, err)
	}
	if err != nil {
		return err
	}
	record := r.audited(audit.Entry{Kind: "workspace.setup", Detail: exitDetail(exit)}, struct {
		Argv   []string `json:"argv"`
		Stdout string   `json:"stdout"`
		Stderr string   `json:"stderr"`
	}{spec.Argv, string(output), clip.End(exit.Stderr, stderrKept)})
	if exit.Success() {
		return r.write(ctx, mark(1), record)
	}
	r.closing = append(r.closing, record)
	return r.setupFailure(exit, profile.Name)
}

func (r *run) runSetup(ctx context.Context, spec spawnerproto.Spec) (output []byte, _ spawnerproto.Exit, _ error) {
	id, spawner := r.Job.AttemptID+setupSuffix, r.node.Spawner
	if err := r.spawn(ctx, id, spec); err != nil {
		return nil, spawnerproto.Exit{}, err
	}
	if err := spawner.Send(ctx, id, spawnerproto.Input{Seq: 1, Close: true}); err != nil {
		return nil, spawnerproto.Exit{}, err
	}
	wait, cancel := r.untilStop(ctx)
	defer cancel()
	for offset := int64(0); ; {
		chunk, err := spawner.Read(wait, id, offset)
		if wait.Err() != nil {
			exit, err := spawner.Stop(ctx, id)
			return output, exit, err
		}
		if err != nil {
			return nil, spawnerproto.Exit{}, err
		}
		offset += int64(len(chunk.Data))
		output = append(output, chunk.Data...)
		output = output[max(0, len(output)-setupOutputKept):]
		if spec.MaxOutput > 0 && offset > spec.MaxOutput {
			exit, err := spawner.Stop(ctx, id)
			exit.Cause = spawnerproto.OutputLimit
			return output, exit, err
		}
		if chunk.Exit != nil {
			return output, *chunk.Exit, nil
		}
	}
}

func (r *run) setupFailure(exit spawnerproto.Exit, profile string) *api.Error {
	if exit.Cause == spawnerproto.Lost {
		return jobs.ErrLost("the setup command vanished")
	}
	if cause := r.StopCause(); cause != nil {
		return cause
	}
	return api.Errorf(api.CodeSetupFailed, "%v; fix profiles.%s.setup and resume the job, or see `firefly job audit %s`",
		exit.Failure("the setup command"), profile, r.Job.ID)
}

// untilStop returns a context that also ends when the attempt is asked to stop.
func (r *run) untilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(r.Stop, cancel)
	return ctx, func() {
		unhook()
		cancel()
	}
}
