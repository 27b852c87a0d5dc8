package spool_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// openSet is a helper starting on dir, with the spool of the agent "a".
func openSet(t *testing.T, dir string) (*spool.Set, *spool.Spool) {
	t.Helper()
	spools, err := spool.OpenSet(dir, "/bin/true")
	assert.NoError(t, err)
	located, err := spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: "a"}, Limits: nodeproto.SpoolLimits{
		InboxMessages: 2, OutboxMessages: 2, BusMessage: 100, SpoolFile: 32 << 10, SpoolFiles: 100, SpoolSize: 1 << 20, NodeSpools: 1,
	}})
	assert.NoError(t, err)
	files, err := spool.Open(located.Dir)
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, files.Close(), spools.Close()) })
	return spools, files
}

func TestRepeatedPushStoresALetterOnce(t *testing.T) {
	spools, files := openSet(t, t.TempDir())
	letters := []nodeproto.Letter{{Seq: 9, DeliveryID: "z", Text: "one\n"}, {Seq: 10, DeliveryID: "y", Text: "two"}, {Seq: 11, DeliveryID: "x", Text: "three"}}
	push := func(wantStored int, wantUnread []nodeproto.Letter) {
		t.Helper()
		pushed, pushErr := spools.Push(t.Context(), nodeproto.Push{Letters: map[string][]nodeproto.Letter{"a": letters}})
		unread, err := files.Unread()
		assert.NoError(t, pushErr, err)
		if diff := cmp.Diff(wantUnread, unread); diff != "" || pushed.Stored["a"] != wantStored {
			t.Fatalf("got %+v, want %d stored\n%s", pushed, wantStored, diff)
		}
	}
	push(2, letters[:2])
	_, err := files.Read("z")
	assert.NoError(t, err)
	push(2, letters[1:2])

	batch, err := spools.Collect(t.Context(), nodeproto.Collect{})
	assert.NoError(t, err, spools.Settle(t.Context(), []nodeproto.Settlement{{Agent: "a", Reports: batch[0].Reports}}))
	push(3, letters[1:])
}

func TestWhatIsCollectedComesAgainUntilItIsSettled(t *testing.T) {
	dir := t.TempDir()
	spools, files := openSet(t, dir)
	_, err := files.Post(api.OutboxMessage{IdempotencyKey: "../k", SendBusMessage: api.SendBusMessage{Recipients: []string{"b"}, Text: "hi", Delivery: api.DeliverInbox}})
	assert.NoError(t, err, files.Report("d", api.DeliveryUncertain, ""), files.Report("d", api.DeliverySubmitted, ""))
	first, err := spools.Collect(t.Context(), nodeproto.Collect{})
	assert.NoError(t, err)

	restarted, _ := openSet(t, dir)
	second, err := restarted.Collect(t.Context(), nodeproto.Collect{})
	if diff := cmp.Diff(first, second); err != nil || diff != "" || first[0].Reports[1].State != api.DeliverySubmitted {
		t.Fatalf("collected %+v: %v\n%s", first, err, diff)
	}
	settlement := []nodeproto.Settlement{{Agent: "a", Reports: first[0].Reports, Receipts: []nodeproto.Receipt{{File: first[0].Messages[0].File, Message: &api.BusMessage{ID: "m"}}}}}
	assert.NoError(t, restarted.Settle(t.Context(), settlement), restarted.Settle(t.Context(), settlement))

	over, cancel := context.WithCancel(t.Context())
	cancel()
	left, _ := restarted.Collect(over, nodeproto.Collect{})
	posting, _, postErr := files.Posting("../k")
	state, err := files.Reported("d")
	assert.NoError(t, postErr, err)
	if len(left) != 0 || posting.Message.Text != "hi" || state != api.DeliverySubmitted {
		t.Errorf("left %+v, with the posting %+v and the state %s", left, posting, state)
	}
}

func TestRackKeepsToItsFolderAndItsLimit(t *testing.T) {
	spools, _ := openSet(t, t.TempDir())
	for agent, want := range map[string]api.Code{"../a": api.CodeInvalidRequest, "b": api.CodeLimitExceeded} {
		if _, err := spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: agent}, Limits: nodeproto.SpoolLimits{NodeSpools: 1}}); !api.HasCode(err, want) {
			t.Errorf("%s gives %v, want %s", agent, err, want)
		}
	}
}

func TestEachBoundOfASpoolRefusesByItsKeyAndDropsNothing(t *testing.T) {
	text := strings.Repeat("x", 1000)
	for key, lower := range map[string]func(*nodeproto.SpoolLimits){
		"limits.spool_files": func(l *nodeproto.SpoolLimits) { l.SpoolFiles = 4 },
		"limits.spool_size":  func(l *nodeproto.SpoolLimits) { l.SpoolSize = 5000 },
	} {
		spools, files := openSet(t, t.TempDir())
		limits := nodeproto.SpoolLimits{InboxMessages: 9, OutboxMessages: 9, BusMessage: 8192, SpoolFile: nodeproto.HeaderRoom + 1000, SpoolFiles: 99, SpoolSize: 1 << 20}
		lower(&limits)
		_, err := spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: "a"}, Limits: limits})
		post := func(key, text string) error {
			_, err := files.Post(api.OutboxMessage{IdempotencyKey: key, SendBusMessage: api.SendBusMessage{Recipients: []string{"b"}, Text: text, Delivery: api.DeliverInbox}})
			return err
		}
		assert.NoError(t, err, post("1", text), post("2", text))
		assert.Refused(t, post("3", text), api.CodeQueueFull, key)
		assert.Refused(t, post("4", text+"x"), api.CodeLimitExceeded, "limits.spool_file")

		// The other half is the inbox's.
		letters := []nodeproto.Letter{{Seq: 1, DeliveryID: "x", Text: text}, {Seq: 2, DeliveryID: "y", Text: text}, {Seq: 3, DeliveryID: "z", Text: text}}
		pushed, pushErr := spools.Push(t.Context(), nodeproto.Push{Letters: map[string][]nodeproto.Letter{"a": letters}})
		pending, err := spools.ReadOutbox(t.Context(), "a")
		assert.NoError(t, pushErr, err)
		if pushed.Stored["a"] != 2 || !strings.Contains(pushed.Problems["a"], key) || len(pending) != 2 {
			t.Errorf("under %s, got %+v, with %d messages pending", key, pushed, len(pending))
		}
	}
}

func TestArchivingFreesAPlaceUntilTheArchiveIsFull(t *testing.T) {
	dir := t.TempDir()
	spools, _ := openSet(t, dir)
	assert.NoError(t, spools.Archive(t.Context(), nodeproto.ArchiveRequest{Agent: "a", NodeArchives: 1}))
	second, err := spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: "b"}, Limits: nodeproto.SpoolLimits{NodeSpools: 1}})
	assert.NoError(t, err)
	assert.Refused(t, spools.Archive(t.Context(), nodeproto.ArchiveRequest{Agent: "b", NodeArchives: 1}), api.CodeLimitExceeded, "limits.node_archives")
	for _, kept := range []string{filepath.Join(dir, "archived-spools", "a"), second.Dir} {
		_, err := os.Stat(filepath.Join(kept, "roster.json"))
		assert.NoError(t, err)
	}
}

func TestASpoolOfANewerVersionIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	spools, files := openSet(t, dir)
	path := filepath.Join(dir, "spools", "a", "roster.json")
	written, err := os.ReadFile(path)
	assert.NoError(t, err)
	assert.Mentions(t, string(written), `"version":1,`)
	assert.NoError(t, os.WriteFile(path, []byte(`{"version":2,"peers":"of another shape"}`), 0o600))

	_, err = spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: "a"}})
	assert.Refused(t, err, api.CodeProtocolMismatch, "newer Firefly")
	_, err = files.Post(api.OutboxMessage{IdempotencyKey: "k", SendBusMessage: api.SendBusMessage{Recipients: []string{"b"}, Text: "hi"}})
	assert.Refused(t, err, api.CodeProtocolMismatch, "newer Firefly")
}
