// Package attention keeps the list of what waits for a person, and has the notifier tell of it and of
// the end of work. It follows the events, inside their transactions, so the list is never behind
// what it describes, and reading it costs nothing for the work that needs nobody.
package attention

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

const (
	// nodeGrace spares the owner a notification for a connection that comes straight back.
	nodeGrace = 30 * time.Second
	// signInQuiet is how long one notification stands for a lost sign-in, which each retry finds anew.
	signInQuiet = 6 * time.Hour
)

// Tracker changes the list. Reading it needs only a transaction. [Tracker.OnEvent] must be a hook of the event log.
type Tracker struct {
	Events   *events.Log
	Notifier *notifier.Notifier

	// signedOut is when each account was last told of. Only transactions touch it.
	signedOut map[string]time.Time
}

// standing is how one subject stands with the user.
type standing struct {
	// AttentionItem has no kind if the subject needs nobody.
	api.AttentionItem
	events.Audience
	profile string
	// cause tells this occasion from the subject's others. A dismissal and a notification are for one occasion.
	cause string
	// alert is what to send when the occasion begins, and ending what to send if the event at hand is the work's end.
	alert, ending api.NotificationType
	content       notifier.Content
}

// OnEvent brings an event's subject up to date.
func (t *Tracker) OnEvent(ctx context.Context, tx *store.Tx, event events.Event) (err error) {
	var now standing
	switch data := event.Data.(type) {
	case api.JobChange:
		if !jobs.KindOf(data.Execution).HasEffects || data.From == "" {
			return nil
		}
	case api.ProviderStatus:
		return t.set(ctx, tx, ofProvider(data), true)
	}
	switch event.Type {
	case api.EventNodeState:
		node, _ := event.Data.(api.Node) // one that has been forgotten needs nobody
		return t.set(ctx, tx, ofNode(event.Subject, node), true)
	case api.EventScheduleState:
		schedule, _ := event.Data.(api.Schedule) // as is one that has been removed
		return t.set(ctx, tx, ofSchedule(event, schedule), true)
	case api.EventJobState, api.EventJobApproval, api.EventJobTakeOver, api.EventWorkflowState, api.EventAgentState, api.EventLandingState:
		if run, given := event.Source.(workflow.Run); given {
			now = ofRun(run)
		} else {
			now, err = ofWork(ctx, tx, event.Subject)
		}
	default:
		return nil
	}
	if err == nil && now.ending != "" && isEnd(event) {
		err = t.post(ctx, tx, now, now.ending, 0)
	}
	if err != nil {
		return err
	}
	return t.set(ctx, tx, now, true)
}

// isEnd reports whether an event is one that comes once for each end of its subject's work.
func isEnd(event events.Event) bool {
	switch data := event.Data.(type) {
	case api.JobChange:
		return true
	case api.WorkflowChange:
		return data.State != data.From
	case *api.Landing:
		return data != nil && data.State == api.LandingLanded
	}
	return false
}

// Refresh brings a job, a run or an agent up to date after a change that has no event.
func (t *Tracker) Refresh(ctx context.Context, tx *store.Tx, id string) error {
	now, err := ofWork(ctx, tx, id)
	if err != nil {
		return err
	}
	return t.set(ctx, tx, now, false)
}

// Recover lists, with no notification, what already waited before there was a list.
func (t *Tracker) Recover(ctx context.Context, tx *store.Tx) error {
	subjects, err := db.New(tx).ListUnread(ctx)
	for _, id := range subjects {
		err = errors.Join(err, t.Refresh(ctx, tx, id))
	}
	return err
}

func (t *Tracker) set(ctx context.Context, tx *store.Tx, now standing, alert bool) error {
	queries := db.New(tx)
	row, err := queries.Get(ctx, now.ID)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	cause := string(now.Kind) + " " + now.cause
	if err == nil {
		was, err := fromRow(row)
		if err != nil {
			return err
		}
		if row.Cause == cause {
			return t.reword(ctx, tx, was, now)
		}
		if err := t.clear(ctx, tx, was, row.Dismissed == 0 && row.Cause != ""); err != nil {
			return err
		}
	}
	if now.Kind == "" {
		return nil
	}
	now.Since = cmp.Or(now.Since, tx.Now)
	detail, err := json.Marshal(now.AttentionItem)
	if err != nil {
		return err
	}
	err = queries.Insert(ctx, db.InsertParams{
		Subject: now.ID, Name: now.Name, Cause: cause, Kind: string(now.Kind),
		Principal: now.Principal, Scope: string(now.Scope), Node: now.Node, Profile: now.profile, Detail: string(detail),
	})
	if err == nil && alert && now.alert != "" {
		err = t.alert(ctx, tx, now)
	}
	if err != nil {
		return err
	}
	return t.publish(ctx, tx, api.EventAttentionRaised, now)
}

func (t *Tracker) reword(ctx context.Context, tx *store.Tx, was, now standing) error {
	if now.Since = was.Since; now.AttentionItem == was.AttentionItem {
		return nil
	}
	detail, err := json.Marshal(now.AttentionItem)
	if err != nil {
		return err
	}
	return db.New(tx).Reword(ctx, db.RewordParams{Subject: now.ID, Detail: string(detail)})
}

func (t *Tracker) clear(ctx context.Context, tx *store.Tx, was standing, listed bool) error {
	err := db.New(tx).Delete(ctx, was.ID)
	if err == nil && was.Kind == api.AttentionNodeLost {
		err = notifier.Withdraw(ctx, tx, was.ID)
	}
	if err != nil || !listed {
		return err
	}
	return t.publish(ctx, tx, api.EventAttentionCleared, was)
}

func (t *Tracker) alert(ctx context.Context, tx *store.Tx, now standing) error {
	var delay time.Duration
	switch now.Kind {
	case api.AttentionNodeLost:
		delay = nodeGrace
	case api.AttentionSignedOut:
		if tx.Now.Sub(t.signedOut[now.ID]) < signInQuiet {
			return nil
		}
		if t.signedOut == nil {
			t.signedOut = map[string]time.Time{}
		}
		t.signedOut[now.ID] = tx.Now
	default:
	}
	return t.post(ctx, tx, now, now.alert, delay)
}

func (t *Tracker) post(ctx context.Context, tx *store.Tx, now standing, kind api.NotificationType, delay time.Duration) error {
	data := api.NotificationData{ID: now.ID, Name: now.Name, Message: now.Message, Command: now.Command, Detail: now.Detail}
	return t.Notifier.Post(ctx, tx, kind, data, now.content, delay)
}

func (t *Tracker) publish(ctx context.Context, tx *store.Tx, kind api.EventType, of standing) error {
	return t.Events.Publish(ctx, tx, events.Event{Type: kind, Subject: of.ID, Audience: of.Audience, Data: of.AttentionItem})
}
