package notifier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

const (
	// A failed notification is tried again after firstRetry, then after twice as long, up to lastRetry.
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// keptFor outlasts a long weekend.
	keptFor = 7 * 24 * time.Hour
	// sendTimeout bounds one try.
	sendTimeout = 30 * time.Second

	// The desktop gets all that is due as one pop-up, and then none for a while.
	popUpRest  = 15 * time.Second
	popUpItems = 1000
)

// serve sends one receiver's notifications until ctx ends.
func (n *Notifier) serve(ctx context.Context, receiver config.Receiver) {
	var backoff retry.Backoff
	key, log := keyOf(receiver), n.Log.With("receiver", nameOf(receiver))
	// Whatever was wrong may have been mended by the restart, or by the reload.
	_ = retry.Persist(ctx, log, "take up the stored notifications", func() error {
		return n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return db.New(tx).Hasten(ctx, key) })
	})
	for ctx.Err() == nil {
		posted := n.posted.Next()
		next, shown, err := n.pass(ctx, log, receiver)
		timer := backoff.After(ctx, log, "keep track of notifications", err)
		switch {
		case shown:
			posted, timer = nil, time.After(popUpRest)
		case err == nil && !next.IsZero():
			timer = time.After(min(time.Until(next), lastRetry))
		}
		select {
		case <-posted:
		case <-timer:
		case <-ctx.Done():
		}
	}
}

// pass tries what is first due, and returns when to come again. Shown says that it made a pop-up.
func (n *Notifier) pass(ctx context.Context, log *slog.Logger, receiver config.Receiver) (next time.Time, shown bool, err error) {
	var rows []db.ListDueRow
	params := db.ListDueParams{Receiver: keyOf(receiver), Now: store.Stamp(time.Now()), MaxRows: 1}
	if receiver.Desktop {
		params.MaxRows = popUpItems
	}
	err = n.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		due, err := db.New(tx).NextDue(ctx, params.Receiver)
		if next = store.Time(due); err == nil {
			rows, err = db.New(tx).ListDue(ctx, params)
		}
		return err
	})
	if err != nil || len(rows) == 0 {
		return next, false, err
	}
	batch := make([]api.Notification, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Body), &batch[i]); err != nil {
			return next, false, err
		}
	}
	failure := n.send(ctx, receiver, batch)
	if failure != nil && ctx.Err() != nil {
		return next, false, ctx.Err()
	}
	if failure != nil && rows[0].Tries == 0 {
		log.WarnContext(ctx, "cannot send a notification, and will try again", "id", batch[0].ID, "error", failure)
	}
	// A reload must not undo the record of what has been sent.
	err = n.Store.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) (err error) {
		for i, row := range rows {
			err = errors.Join(err, n.settle(ctx, tx, row, batch[i], failure == nil))
		}
		if err != nil || failure != nil {
			return err
		}
		return db.New(tx).Hasten(ctx, params.Receiver) // the receiver is back
	})
	return time.Now(), receiver.Desktop && failure == nil, err
}

func (n *Notifier) settle(ctx context.Context, tx *store.Tx, row db.ListDueRow, notification api.Notification, sent bool) error {
	outcome := "sent"
	defer func() { tx.AfterCommit(func() { n.Observe(outcome) }) }()
	switch {
	case sent:
	case tx.Now.Sub(notification.Timestamp) > keptFor:
		outcome = "dropped"
		n.Log.WarnContext(ctx, "giving up on a notification", "id", notification.ID, "type", notification.Type)
	default:
		outcome = "failed"
		pause := retry.Pause(firstRetry, lastRetry, int(row.Tries))
		return db.New(tx).Postpone(ctx, db.PostponeParams{Seq: row.Seq, Due: store.Stamp(tx.Now.Add(pause))})
	}
	return db.New(tx).Delete(ctx, row.Seq)
}

// send takes several notifications only for the desktop.
func (n *Notifier) send(ctx context.Context, receiver config.Receiver, batch []api.Notification) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	body, err := json.Marshal(batch[0])
	switch {
	case err != nil:
	case receiver.Desktop:
		err = popUp(ctx, batch)
	case receiver.URL != "":
		err = n.callWebhook(ctx, receiver, batch[0].ID, body)
	default:
		err = n.runCommand(ctx, receiver.Command, body)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", sendTimeout)
	}
	return err
}

// nameOf leaves out a command's arguments and a URL's path, which often hold a secret.
func nameOf(receiver config.Receiver) string {
	if address, err := url.Parse(receiver.URL); err == nil && address.Host != "" {
		return address.Host
	}
	if len(receiver.Command) > 0 {
		return receiver.Command[0]
	}
	return "desktop"
}
