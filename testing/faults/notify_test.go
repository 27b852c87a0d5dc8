//go:build system

package faults

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// slowAnswer gives a kill time to fall between a notification's arrival and the record of that.
const slowAnswer = 100 * time.Millisecond

// webhook takes every notification. It refuses none, since later ones pass one that waits for another try.
type webhook struct {
	*httptest.Server
	mu      sync.Mutex
	arrived []api.Notification
}

func startWebhook(t *testing.T) *webhook {
	hook := &webhook{}
	hook.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the daemon was killed
		}
		var notification api.Notification
		if err := json.Unmarshal(body, &notification); err != nil || notification.ID != r.Header.Get("Webhook-Id") {
			t.Errorf("the webhook got %s under %s: %v", body, r.Header.Get("Webhook-Id"), err)
		}
		hook.mu.Lock()
		hook.arrived = append(hook.arrived, notification)
		hook.mu.Unlock()
		time.Sleep(slowAnswer)
	}))
	t.Cleanup(hook.Close)
	return hook
}

// notices counts the notifications about one job or run.
type notices map[api.NotificationType]int

// checkNotifications wants one notification for each occasion in the records, and no other.
func (w *world) checkNotifications() {
	told := w.notifications()
	for _, job := range w.jobs() {
		if want := w.occasions(job); !maps.Equal(told[job.ID], want) {
			w.t.Errorf("the webhook was told %v of %s, want %v: %s", told[job.ID], job.Name, want, asJSON(job))
		}
		delete(told, job.ID)
	}
	for _, run := range insist(w, "list the runs", func(ctx context.Context) ([]api.Workflow, error) {
		return client.Collect(w.Client.Workflows(ctx, api.WorkflowFilter{}))
	}) {
		// A run's record does not say how often it has failed.
		got := told[run.ID]
		if run.State == api.WorkflowSucceeded && got[api.NotifyWorkflowSucceeded] != 1 ||
			run.State == api.WorkflowFailed && (got[api.NotifyWorkflowSucceeded] > 0 || got[api.NotifyWorkflowFailed] == 0) {
			w.t.Errorf("the webhook was told %v of %s, which is %s", got, run.Name, run.State)
		}
		delete(told, run.ID)
	}
	if len(told) > 0 {
		w.t.Errorf("the webhook was told of no known work: %v", told)
	}
}

// notifications waits for the last one, and returns them by subject. They must have come in
// the order of their causes, and a repeat must be the same in all, with its ID.
func (w *world) notifications() map[string]notices {
	suite.Eventually(w.t, "every notification to be sent", func() bool {
		return strings.Contains(w.DoAsOwner(w.t, http.MethodGet, "/metrics", nil).Body, "\nfirefly_notifications_pending 0\n")
	})
	w.hook.mu.Lock()
	arrived := slices.Clone(w.hook.arrived)
	w.hook.mu.Unlock()
	told, byID := map[string]notices{}, map[string]api.Notification{}
	var latest api.Notification
	for _, notification := range arrived {
		if first, repeated := byID[notification.ID]; repeated {
			if first != notification {
				w.t.Errorf("%+v came again as %+v", first, notification)
			}
			w.count("notification repeated")
			continue
		}
		byID[notification.ID] = notification
		w.count("notification arrived")
		if notification.Type == api.NotifyNodeLost { // is held back on purpose, and depends on the machine's speed
			continue
		}
		if notification.Timestamp.Before(latest.Timestamp) {
			w.t.Errorf("%+v came after %+v", notification, latest)
		}
		latest = notification
		if told[notification.Data.ID] == nil {
			told[notification.Data.ID] = notices{}
		}
		told[notification.Data.ID][notification.Type]++
	}
	return told
}

// occasions counts what a job's records say that a person must be told.
func (w *world) occasions(job api.Job) notices {
	want := notices{}
	switch {
	case job.Execution != api.ExecutionAgent || job.WorkflowID != "":
	case job.Landing != nil && job.Landing.State == api.LandingLanded:
		want[api.NotifyJobLanded]++
	case job.Landing != nil:
		want[api.NotifyJobFailed]++
	default:
		for _, attempt := range w.attempts(job.ID) {
			if attempt.State == api.JobSucceeded {
				want[api.NotifyJobSucceeded]++
			} else if attempt.State.Ended() {
				want[api.NotifyJobFailed]++
			}
		}
		if asked := w.audited(job.ID)["approval.request"]; asked > 0 {
			want[api.NotifyJobApproval] = asked
		}
	}
	return want
}
