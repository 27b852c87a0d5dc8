package inferwork

import (
	"context"
	"errors"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestAReportOfOverageOutlastsACommitThatFails(t *testing.T) {
	db, limits := storetest.Open(t), func() config.Limits { return config.Default().Limits }
	log := events.NewLog(db, limits)
	e := NewExecutor(Config{Store: db, Gates: gates.New(log)})
	e.Queue = jobs.NewQueue(log, e.Gates, limits)
	var job jobs.Job
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (err error) {
		if job, err = e.Queue.Admit(ctx, tx, jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionInference}, "hello"); err == nil {
			job, err = e.Queue.Start(ctx, tx, job, "")
		}
		return err
	})
	e.Observe(&profiles.Profile{Account: "claude"}, inference.Quota{Overage: true})

	full := errors.New("the disk is full")
	e.Queue.SetHooks(func(context.Context, *store.Tx, jobs.Transition) error { return full })
	if _, err := e.finish(t.Context(), job, jobs.Outcome{}); !errors.Is(err, full) {
		t.Fatal(err)
	}
	e.Queue.SetHooks()
	_, err := e.finish(t.Context(), job, jobs.Outcome{})
	assert.NoError(t, err)
	status := storetest.Get(t, db, func(ctx context.Context, tx *store.Tx) (api.ProviderStatus, error) {
		return e.Gates.Status(ctx, tx, "claude")
	})
	if status.Pause == nil || status.Pause.Reason != api.PauseOverage {
		t.Errorf("the account's pause is %+v", status.Pause)
	}
}
