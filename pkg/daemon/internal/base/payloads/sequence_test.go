package payloads_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
)

func TestResentHistoryIsStoredOnce(t *testing.T) {
	db := storetest.Open(t)
	var history []string
	stored := map[string][]string{}
	put := func(items []string) {
		sequence, err := payloads.SequenceOf(items)
		if err != nil {
			t.Fatal(err)
		}
		storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error { return payloads.PutSequence(ctx, tx, sequence) })
		stored[sequence.Head()] = slices.Clone(items)
	}
	for turn := range 20 {
		history = append(history, fmt.Sprint("turn ", turn))
		put(history)
	}
	history[17] = "edited"
	put(history)

	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		for head, want := range stored {
			if got, err := payloads.LoadSequence[string](ctx, tx, head); err != nil || !slices.Equal(got, want) {
				t.Errorf("loaded %q, %v; want %q", got, err, want)
			}
		}
		var items, links int
		err := tx.QueryRowContext(ctx, "SELECT (SELECT count(*) FROM payloads), (SELECT count(*) FROM payload_links)").Scan(&items, &links)
		if items != 21 || links != 23 {
			t.Errorf("stored %d payloads and %d links, want 21 and 23", items, links)
		}
		return err
	})
}
