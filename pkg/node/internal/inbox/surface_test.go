package inbox_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/inbox"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/surface"
)

func TestSurfaceOfTheAgentTool(t *testing.T) {
	spools, err := spool.OpenSet(t.TempDir(), "/bin/true")
	assert.NoError(t, err)
	defer spools.Close()
	located, err := spools.Open(t.Context(), nodeproto.Roster{
		Agent: api.BusMember{ID: "me"}, Peers: []api.BusMember{{ID: "peer"}},
		Limits: nodeproto.SpoolLimits{InboxMessages: 9, OutboxMessages: 9, BusMessage: 99, SpoolFile: 1 << 15, SpoolFiles: 99, SpoolSize: 1 << 20, NodeSpools: 1},
	})
	assert.NoError(t, err)
	_, err = spools.Push(t.Context(), nodeproto.Push{Letters: map[string][]nodeproto.Letter{
		"me": {{Seq: 1, DeliveryID: "first"}, {Seq: 2, DeliveryID: "second", ReplyTo: "earlier"}},
	}})
	// A held outbox answers a send at once.
	assert.NoError(t, err, spools.Settle(t.Context(), []nodeproto.Settlement{{Agent: "me", Held: api.Errorf(api.CodeUnavailable, "held")}}))

	var facts surface.Facts
	call := func(line string) {
		var printed bytes.Buffer
		var answer any
		status := inbox.Run(t.Context(), located.Dir, strings.Fields(line), strings.NewReader(`{"text": "hello"}`), &printed)
		assert.NoError(t, json.Unmarshal(printed.Bytes(), &answer))
		facts.Addf("%s: exits with %d", line, status)
		addKeys(&facts, line+": prints ", answer)
	}
	call("peers")
	call("list --after first")
	call("wait --timeout 1s --after first")
	call("read second")
	call("send --recipient peer --delivery inbox --reply-to earlier --idempotency-key KEY")

	collected, err := spools.Collect(t.Context(), nodeproto.Collect{})
	if err != nil || len(collected[0].Messages) != 1 {
		t.Fatalf("no message was sent (%v):\n%s", err, strings.Join(facts, "\n"))
	}
	refusal := nodeproto.Receipt{File: collected[0].Messages[0].File, Refusal: &api.Refusal{ID: "KEY", Code: api.CodeRunClosed}}
	assert.NoError(t, spools.Settle(t.Context(), []nodeproto.Settlement{{Agent: "me", Receipts: []nodeproto.Receipt{refusal}}}))
	call("rejects")
	call("rejects --after KEY")
	call("rejected KEY")
	call("read nothing")
	call("nothing")
	surface.Check(t, "agent-tool", facts)
}

func addKeys(facts *surface.Facts, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			addKeys(facts, path+"."+key, member)
		}
	case []any:
		for _, item := range value {
			addKeys(facts, path+"[]", item)
		}
	default:
		facts.Addf("%s %T", path, value)
	}
}
