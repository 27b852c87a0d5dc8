// Package notifier tells the config's receivers what has happened. A notification commits with its
// cause, and stays stored until its receiver has taken it, so it arrives at least once, always
// under one ID. Each receiver has a goroutine of its own, and nothing waits for one.
package notifier

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Config is what a notifier works with.
type Config struct {
	Store *store.Store
	// Local runs the commands.
	Local *nodes.Node
	// Receivers returns those of the present config, and Reloaded a channel that is closed when it changes.
	Receivers func() []config.Receiver
	Reloaded  func() <-chan struct{}
	// SecretFile holds the key for the webhooks that have none. It is made when it is first needed.
	SecretFile string
	// Observe counts a try, by its outcome: sent, failed or dropped.
	Observe func(outcome string)
	Log     *slog.Logger
}

// Notifier stores notifications and sends them.
type Notifier struct {
	Config

	posted notify.Signal
	// makingSecret keeps two receivers from each making one.
	makingSecret sync.Mutex
}

func keyOf(receiver config.Receiver) string {
	sum := sha256.Sum256([]byte(receiver.Destination()))
	return hex.EncodeToString(sum[:])
}

// Content returns the prompt and the answer of the work that a notification is about.
type Content func(context.Context, *store.Tx) (prompt, result string, _ error)

// Post stores a notification for each receiver that takes its type. One that has a delay can
// be withdrawn until that has passed. Content may be nil.
func (n *Notifier) Post(ctx context.Context, tx *store.Tx, kind api.NotificationType, data api.NotificationData, content Content, delay time.Duration) (err error) {
	id := ids.New("msg")
	for _, receiver := range n.Receivers() {
		if !receiver.Takes(kind) {
			continue
		}
		notification := api.Notification{ID: id, Type: kind, Timestamp: tx.Now, Data: data}
		if !receiver.Content {
			notification.Data.Detail = ""
		} else if content != nil {
			if notification.Data.Prompt, notification.Data.Result, err = content(ctx, tx); err != nil {
				return err
			}
		}
		body, err := json.Marshal(notification)
		if err != nil {
			return err
		}
		err = db.New(tx).Insert(ctx, db.InsertParams{Receiver: keyOf(receiver), Subject: data.ID, Due: store.Stamp(tx.Now.Add(delay)), Body: string(body)})
		if err != nil {
			return err
		}
		tx.AfterCommit(n.posted.Notify)
	}
	return nil
}

// Withdraw drops a subject's notifications whose delay has not passed.
func Withdraw(ctx context.Context, tx *store.Tx, subject string) error {
	return db.New(tx).Withdraw(ctx, db.WithdrawParams{Subject: subject, Now: store.Stamp(tx.Now)})
}

// Pending counts the notifications that each receiver has yet to take.
func Pending(ctx context.Context, tx *store.Tx) (map[string]int64, error) {
	rows, err := db.New(tx).CountByReceiver(ctx)
	pending := map[string]int64{}
	for _, row := range rows {
		pending[row.Receiver] = row.Pending
	}
	return pending, err
}

// Run sends notifications until ctx ends.
func (n *Notifier) Run(ctx context.Context) error {
	for reload := false; ctx.Err() == nil; reload = true {
		reloaded, receivers := n.Reloaded(), n.Receivers()
		// At the start, the config may have no receiver only because its file has a mistake.
		if reload || len(receivers) > 0 {
			_ = retry.Persist(ctx, n.Log, "drop the notifications of removed receivers", func() error { return n.keepOnly(ctx, receivers) })
		}
		sending, stop := context.WithCancel(ctx)
		var senders sync.WaitGroup
		for _, receiver := range receivers {
			senders.Go(func() { n.serve(sending, receiver) })
		}
		select {
		case <-reloaded:
		case <-ctx.Done():
		}
		stop()
		senders.Wait()
	}
	return nil
}

func (n *Notifier) keepOnly(ctx context.Context, receivers []config.Receiver) error {
	return n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		pending, err := Pending(ctx, tx)
		for _, receiver := range receivers {
			delete(pending, keyOf(receiver))
		}
		for key, count := range pending {
			n.Log.WarnContext(ctx, "dropping the notifications of a receiver that the config no longer has", "count", count)
			err = errors.Join(err, db.New(tx).DeleteReceiver(ctx, key))
		}
		return err
	})
}

// Test sends each receiver a notification now, and stores nothing.
func (n *Notifier) Test(ctx context.Context) ([]api.ReceiverTest, error) {
	pending, err := store.Get(ctx, n.Store, Pending)
	if err != nil {
		return nil, err
	}
	test := api.Notification{ID: ids.New("msg"), Type: api.NotifyTest, Timestamp: time.Now().UTC(), Data: api.NotificationData{
		ID: "test", Name: "Firefly", Message: "can reach you here",
	}}
	receivers := n.Receivers()
	results := make([]api.ReceiverTest, len(receivers))
	var senders sync.WaitGroup
	for i, receiver := range receivers {
		results[i] = api.ReceiverTest{Receiver: nameOf(receiver), Pending: pending[keyOf(receiver)]}
		if receiver.URL != "" && receiver.Secret == "" {
			results[i].SecretFile = n.SecretFile
		}
		senders.Go(func() {
			if err := n.send(ctx, receiver, []api.Notification{test}); err != nil {
				results[i].Error = err.Error()
			}
		})
	}
	senders.Wait()
	return results, nil
}
