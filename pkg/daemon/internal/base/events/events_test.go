package events_test

import (
	"context"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

func TestNoGapIsSilent(t *testing.T) {
	db := storetest.Open(t)
	log := events.NewLog(db, func() config.Limits { return config.Limits{RetainedEvents: 5} })
	publish := func(n int) {
		for range n {
			storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error { return log.Publish(ctx, tx, events.Event{Type: "test"}) })
		}
	}
	slow, err := log.Follow(t.Context(), "0")
	if err != nil {
		t.Fatal(err)
	}
	publish(12)
	if _, err := store.Get(t.Context(), db, slow.Next); !api.HasCode(err, api.CodeEventCursorExpired) {
		t.Errorf("a reader that fell behind got %v", err)
	}

	for cursor, want := range map[string]api.Code{"6": api.CodeEventCursorExpired, "13": api.CodeEventCursorExpired, "x": api.CodeInvalidRequest} {
		if _, err := log.Follow(t.Context(), cursor); !api.HasCode(err, want) {
			t.Errorf("Follow(%q) = %v, want %s", cursor, err, want)
		}
	}
	for cursor, want := range map[string]int{"7": 5, "Oldest": 5, "10": 2, "": 0} {
		reader, err := log.Follow(t.Context(), cursor)
		if err != nil {
			t.Fatal(err)
		}
		if got := storetest.Get(t, db, reader.Next); len(got) != want || reader.Cursor() != "12" {
			t.Errorf("after %q: %d events up to %s, want %d up to 12", cursor, len(got), reader.Cursor(), want)
		}
	}
}
