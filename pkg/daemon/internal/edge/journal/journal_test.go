package journal

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
)

func record(t *testing.T, db *store.Store, entries int) {
	t.Helper()
	payload, err := payloads.Of("a private prompt")
	if err != nil {
		t.Fatal(err)
	}
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		for range entries {
			entry := audit.Entry{Kind: "job.submit", JobID: "job_1", Detail: map[string]int{"turn": 1}, Payload: payload}
			if _, err := audit.Append(ctx, tx, entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// mirrorOnce starts a mirror, as a daemon's start does, on a journal that takes only
// so many entries. It returns their numbers.
func mirrorOnce(t *testing.T, db *store.Store, cursorFile string, room int) []string {
	t.Helper()
	var sent []string
	full := errors.New("the journal is full")
	err := New(db, cursorFile, func(_ string, _ journal.Priority, fields map[string]string) error {
		if len(sent) == room {
			return full
		}
		sent = append(sent, fields["FIREFLY_SEQ"])
		return nil
	}).catchUp(t.Context())
	if err != nil && !errors.Is(err, full) {
		t.Fatal(err)
	}
	return sent
}

func TestARestartedMirrorSkipsAndRepeatsNothing(t *testing.T) {
	db, cursorFile := storetest.Open(t), filepath.Join(t.TempDir(), "cursor")
	const entries = batchSize + 50
	record(t, db, entries)

	got := slices.Concat(mirrorOnce(t, db, cursorFile, 12), mirrorOnce(t, db, cursorFile, entries), mirrorOnce(t, db, cursorFile, entries))
	for i, seq := range got {
		if seq != fmt.Sprint(i+1) {
			t.Fatalf("entry %d of the journal is number %s", i+1, seq)
		}
	}
	if len(got) != entries {
		t.Errorf("%d entries were mirrored, want %d", len(got), entries)
	}

	replaced := storetest.Open(t)
	record(t, replaced, 2)
	if got := mirrorOnce(t, replaced, cursorFile, entries); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("of a new database, %q were mirrored", got)
	}
}

func TestAStalledJournalHoldsUpNoCommitAndGetsNoPayload(t *testing.T) {
	db := storetest.Open(t)
	taken := make(chan map[string]string)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	mirror := New(db, filepath.Join(t.TempDir(), "cursor"), func(message string, _ journal.Priority, fields map[string]string) error {
		fields["MESSAGE"] = message
		select {
		case taken <- fields:
		case <-ctx.Done():
		}
		return nil
	})
	var running errgroup.Group
	running.Go(func() error { return mirror.Run(ctx) })

	for range 2 {
		for range 3 {
			record(t, db, 1)
		}
		for range 3 {
			select {
			case fields := <-taken:
				if fields["MESSAGE"] != "job.submit job_1" || fields["FIREFLY_JOB_ID"] != "job_1" ||
					fields["FIREFLY_DETAIL"] != `{"turn":1}` || strings.Contains(fmt.Sprint(fields), "private") {
					t.Errorf("entry = %v", fields)
				}
			case <-time.After(time.Minute):
				t.Fatal("a commit did not wake the mirror")
			}
		}
	}
	stop()
	if err := running.Wait(); err != nil || mirror.Sent() != 6 {
		t.Errorf("sent %d entries, and ended with %v", mirror.Sent(), err)
	}
}
