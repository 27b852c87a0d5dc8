package search

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

var (
	stockPath = flag.String("stock", "", "the database that TestStock makes")
	stockJobs = flag.Int("jobs", 0, "how many jobs that has")
)

// TestStock makes the database of the benchmark's section "search". Real CLIs would take hours over so many jobs.
// Of ten jobs, eight have succeeded, one has failed and been dismissed, and one is queued.
func TestStock(t *testing.T) {
	if *stockPath == "" {
		t.Skip("make bench runs this")
	}
	db, err := store.Open(t.Context(), *stockPath)
	assert.NoError(t, err)
	defer db.Close()
	r := newRig(t, db)
	tracker := &attention.Tracker{Events: r.events, Notifier: &notifier.Notifier{Config: notifier.Config{Receivers: func() []config.Receiver { return nil }}}}
	r.events.SetHooks(tracker.OnEvent)
	storetest.Exec(t, db, "UPDATE scheduler SET paused = 1")
	// Words are as unevenly common as those of a language. The most common is w0.
	vocabulary := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, 50_000)
	text := func(words int) string {
		var text strings.Builder
		for range words {
			fmt.Fprintf(&text, "w%d ", vocabulary.Uint64())
		}
		return text.String()
	}
	const batch = 500
	for first := 0; first < *stockJobs; first += batch {
		storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (err error) {
			for n := first; n < min(first+batch, *stockJobs) && err == nil; n++ {
				err = r.stockJob(ctx, tx, tracker, n, text)
			}
			return err
		})
	}
}

func (r rig) stockJob(ctx context.Context, tx *store.Tx, tracker *attention.Tracker, n int, text func(words int) string) error {
	draft := jobs.Job{ID: jobs.NewID(), Principal: auth.Owner().ID, Execution: api.ExecutionAgent, Profile: "codex", Detail: jobs.Detail{Provider: config.Codex}}
	job, err := r.queue.Admit(ctx, tx, draft, text(20))
	if err != nil || n%10 == 9 {
		return err
	}
	if job, err = r.queue.Start(ctx, tx, job, ""); err != nil {
		return err
	}
	report, err := payloads.Of(map[string]string{"type": "commandExecution", "command": "go test", "aggregatedOutput": fmt.Sprintf("%s ticket %d end", text(150), n)})
	if err != nil {
		return err
	}
	call := api.ToolCall{ID: "call", Kind: api.ToolCommand, Outcome: api.ToolSucceeded}
	if _, err := toolcalls.Native(ctx, tx, toolcalls.Origin{JobID: job.ID, AttemptID: job.AttemptID}, call, report); err != nil {
		return err
	}
	outcome := jobs.Outcome{Result: inference.Result{Text: text(30)}}
	if n%10 == 8 {
		outcome.Err = api.Errorf(api.CodeWorkerFailed, "it failed")
	}
	if _, err := r.queue.Finish(ctx, tx, job.Claim(), outcome); err != nil || outcome.Err == nil {
		return err
	}
	_, err = tracker.Dismiss(ctx, tx, auth.Owner(), job.ID)
	return err
}
