package spool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

const fuzzedAgent = "agent_a"

// fuzzedSet returns a set, alone in its parent folder, with one spool.
func fuzzedSet(t *testing.T) (spools *Set, parent string, located nodeproto.Spool) {
	t.Helper()
	parent = t.TempDir()
	spools, err := OpenSet(filepath.Join(parent, "spools"), "firefly-node")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = spools.Close() })
	located, err = spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: fuzzedAgent}, Limits: nodeproto.SpoolLimits{
		InboxMessages: 9, OutboxMessages: 9, BusMessage: 8192, SpoolFile: 16384, SpoolFiles: 99, SpoolSize: 1 << 20, NodeSpools: 9,
	}})
	if err != nil {
		t.Fatal(err)
	}
	return spools, parent, located
}

// An agent can write anything to its outbox, and none of it may block the messages behind it.
func FuzzOutboxFileIsCollectedAndCanBeRefused(f *testing.F) {
	mangle.Seed(f, `{"idempotency_key":"k","recipients":["agent_b"],"delivery":"inbox","created_at":"2030-01-01T00:00:00Z","message":{"id":"m"},"refusal":{"key":"k"}}`)
	f.Fuzz(func(t *testing.T, header string, edits []byte) {
		spools, _, located := fuzzedSet(t)
		file := ordered(1, hashOf("k"))
		if err := os.WriteFile(filepath.Join(located.Outbox, file), []byte(mangle.JSON(header, edits)+"\ntext"), 0o600); err != nil {
			t.Fatal(err)
		}
		found, err := spools.look(fuzzedAgent, false)
		if _, unsendable := json.Marshal(found); err != nil || unsendable != nil || len(found.Messages) != 1 {
			t.Fatalf("collected %+v: %v, %v", found, err, unsendable)
		}
		refusal := nodeproto.Receipt{File: file, Refusal: &api.Refusal{}}
		if err := spools.Settle(t.Context(), []nodeproto.Settlement{{Agent: fuzzedAgent, Receipts: []nodeproto.Receipt{refusal}}}); err != nil {
			t.Fatal(err)
		}
		if found, err = spools.look(fuzzedAgent, false); err != nil || len(found.Messages) != 0 {
			t.Errorf("after its refusal, collected %+v: %v", found, err)
		}
	})
}

// Whatever the controller sends, the helper stays inside its folder and leaves the inbox readable.
func FuzzNodeRequestsKeepToTheSpools(f *testing.F) {
	const seed = `{
		"Push": {"letters": {"agent_a": [{"seq": 1, "delivery_id": "dlv_a", "delivery": "inbox", "text": "hello", "created_at": "2030-01-01T00:00:00Z"}]},
			"rosters": [{"agent": {"id": "agent_b"}, "limits": {"node_spools": 9}}]},
		"Settle": [{"agent": "agent_a", "held": {"code": "forbidden"}, "receipts": [{"file": "0000000000000000001.a", "message": {"id": "m"}}],
			"reports": [{"file": "read.dlv_a", "delivery_id": "dlv_a", "state": "read"}]}],
		"Archive": {"agent": "agent_b", "node_archives": 9}}`
	f.Add([]byte{})
	for place := range byte(40) {
		f.Add([]byte{0, place, 4*place + 3, 0, 3 * place, place})
	}
	// Only the edits vary, and they make no path that could lead out of the test's folder.
	f.Fuzz(func(t *testing.T, edits []byte) {
		var requests struct {
			Push    nodeproto.Push
			Settle  []nodeproto.Settlement
			Archive nodeproto.ArchiveRequest
		}
		if json.Unmarshal([]byte(mangle.JSON(seed, edits)), &requests) != nil {
			return
		}
		spools, parent, _ := fuzzedSet(t)
		_, _ = spools.Push(t.Context(), requests.Push)
		_ = spools.Settle(t.Context(), requests.Settle)
		_ = spools.Archive(t.Context(), requests.Archive)
		for dir, want := range map[string]int{parent: 1, filepath.Join(parent, "spools"): 2} {
			if entries, err := os.ReadDir(dir); err != nil || len(entries) != want {
				t.Errorf("%s holds %v (%v)", dir, entries, err)
			}
		}
		if err := unlessMissing(with(spools.current, fuzzedAgent, func(s *Spool) error { _, err := s.Unread(); return err })); err != nil {
			t.Errorf("the inbox cannot be read: %v", err)
		}
	})
}
