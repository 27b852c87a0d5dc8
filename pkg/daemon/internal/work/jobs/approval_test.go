package jobs_test

import (
	"context"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

func TestTheDeadlineStandsStillWhileAnAgentWaits(t *testing.T) {
	db := storetest.Open(t)
	limits := func() config.Limits { return config.Default().Limits }
	log := events.NewLog(db, limits)
	queue := jobs.NewQueue(log, gates.New(log), limits)
	var job jobs.Job
	change := func(do store.Func) time.Duration {
		storetest.Write(t, db, do)
		job = storetest.Get(t, db, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, job.ID) })
		return job.TimeLeft()
	}
	change(func(ctx context.Context, tx *store.Tx) (err error) {
		draft := jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionAgent, Detail: jobs.Detail{Timeout: 2 * time.Hour}}
		if job, err = queue.Admit(ctx, tx, draft, "Publish it"); err == nil {
			_, err = queue.Start(ctx, tx, job, "")
		}
		return err
	})
	asked := change(func(ctx context.Context, tx *store.Tx) error {
		return queue.Ask(ctx, tx, job.Claim(), driver.Request{Key: "1", Tool: "Bash", Detail: "npm publish"})
	})
	// The attempt began, and asked, ten hours ago.
	waited := change(func(ctx context.Context, tx *store.Tx) error {
		_, err := jobs.Edit(ctx, tx, job, func(d *jobs.Detail) {
			d.AwakeAtClaim -= 10 * time.Hour
			d.Approval.AwakeAtAsk -= 10 * time.Hour
		})
		return err
	})
	resumed := change(func(ctx context.Context, tx *store.Tx) error { return queue.CloseApproval(ctx, tx, job.Claim()) })
	if waited != asked || resumed > asked || resumed < time.Hour || job.Approval != nil {
		t.Errorf("%s were left when it asked, %s while it waited, and %s afterwards", asked, waited, resumed)
	}
}
