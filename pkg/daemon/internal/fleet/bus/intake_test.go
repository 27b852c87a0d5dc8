package bus

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

// pair is a run with the agent "a" on the node "alpha" and "b" on "beta", and a message from the operator to a.
type pair struct {
	*Bus
	t    *testing.T
	sent api.BusMessage
}

func newPair(t *testing.T) *pair {
	t.Helper()
	db, limits := storetest.Open(t), func() config.Limits { return config.Default().Limits }
	p := &pair{t: t, Bus: New(Config{Store: db, Events: events.NewLog(db, limits), Limits: limits})}
	p.Authority = func(context.Context, *store.Tx, string) (auth.Principal, error) { return auth.Owner(), nil }
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		run, err := p.CreateRun(ctx, tx, "run", "owner")
		for id, node := range map[string]string{"a": "alpha", "b": "beta"} {
			if err == nil {
				err = p.Join(ctx, tx, run.ID, api.BusMember{ID: id, Node: node})
			}
		}
		if err == nil {
			p.sent, err = p.Send(ctx, tx, auth.Owner(), run, api.SendBusMessage{Recipients: []string{"a"}, Text: "hi"})
		}
		return err
	})
	return p
}

func (p *pair) hear(node string, found nodeproto.Collected) (settlement nodeproto.Settlement) {
	storetest.Write(p.t, p.Store, func(ctx context.Context, tx *store.Tx) (err error) {
		settlement, err = p.takeIn(ctx, tx, node, found)
		return err
	})
	return settlement
}

// report gives the delivery's state after a node has said, for an agent, that it has reached one.
func (p *pair) report(node, agent string, state api.DeliveryState) api.DeliveryState {
	p.hear(node, nodeproto.Collected{Agent: agent, Reports: []nodeproto.Report{{DeliveryID: p.sent.Deliveries[0].ID, State: state}}})
	return storetest.Get(p.t, p.Store, func(ctx context.Context, tx *store.Tx) (api.BusMessage, error) {
		return GetMessage(ctx, tx, p.sent.Run, p.sent.ID)
	}).Deliveries[0].State
}

func outgoing(agent, recipient string) nodeproto.Collected {
	message := api.SendBusMessage{Recipients: []string{recipient}, Text: "x", Delivery: api.DeliverInbox}
	return nodeproto.Collected{Agent: agent, Messages: []nodeproto.Outgoing{{File: "f", OutboxMessage: api.OutboxMessage{IdempotencyKey: "k", SendBusMessage: message}}}}
}

func TestNodeSpeaksOnlyForItsOwnAgents(t *testing.T) {
	p := newPair(t)
	if settlement := p.hear("beta", outgoing("a", "b")); settlement.Held == nil || len(settlement.Receipts) != 0 {
		t.Errorf("beta sent as a: %+v", settlement)
	}
	for _, agent := range []string{"a", "b"} {
		if state := p.report("beta", agent, api.DeliveryRead); state != api.DeliveryQueued {
			t.Errorf("beta, speaking for %s, made a's delivery %s", agent, state)
		}
	}
}

func TestRepeatedMessageGetsItsFirstAnswer(t *testing.T) {
	p := newPair(t)
	stored, refused := p.hear("alpha", outgoing("a", "b")).Receipts[0], p.hear("beta", outgoing("b", "c")).Receipts[0]
	storetest.Write(t, p.Store, func(ctx context.Context, tx *store.Tx) error {
		return p.Join(ctx, tx, p.sent.Run, api.BusMember{ID: "c", Node: "beta"})
	})
	if again := p.hear("beta", outgoing("b", "c")).Receipts[0]; again.Refusal == nil || *again.Refusal != *refused.Refusal {
		t.Errorf("refused with %+v, then got %+v", refused.Refusal, again)
	}
	p.Authority = func(context.Context, *store.Tx, string) (auth.Principal, error) { return auth.Principal{}, nil }
	if again := p.hear("alpha", outgoing("a", "b")).Receipts[0]; again.Message.ID != stored.Message.ID {
		t.Errorf("stored %s, then %s", stored.Message.ID, again.Message.ID)
	}
}

func TestReceiptFollowsEvidenceAndNeverGoesBack(t *testing.T) {
	p := newPair(t)
	storetest.Write(t, p.Store, func(ctx context.Context, tx *store.Tx) error { return p.Leave(ctx, tx, "a") })
	for _, step := range [][2]api.DeliveryState{
		{"made up", api.DeliveryCanceled},
		{api.DeliveryUncertain, api.DeliveryUncertain},
		{api.DeliveryOnNode, api.DeliveryUncertain},
		{api.DeliveryIncluded, api.DeliveryIncluded},
		{api.DeliverySubmitted, api.DeliveryIncluded},
		{api.DeliveryRead, api.DeliveryIncluded},
	} {
		if got := p.report("alpha", "a", step[0]); got != step[1] {
			t.Fatalf("after %s the delivery is %s, want %s", step[0], got, step[1])
		}
	}
}

func TestMessageStaysWithinItsRun(t *testing.T) {
	p := newPair(t)
	storetest.Write(t, p.Store, func(ctx context.Context, tx *store.Tx) error {
		other, err := p.CreateRun(ctx, tx, "other", "owner")
		if err != nil {
			return err
		}
		return p.Join(ctx, tx, other.ID, api.BusMember{ID: "c", Node: "alpha"})
	})
	reply := outgoing("c", api.Operator)
	reply.Messages[0].ReplyTo = p.sent.ID
	for _, astray := range []nodeproto.Collected{outgoing("a", "c"), reply} {
		if receipt := p.hear("alpha", astray).Receipts[0]; receipt.Refusal == nil || receipt.Refusal.Code != api.CodeNotFound {
			t.Errorf("%+v got %+v", astray, receipt)
		}
	}
}

// Whatever a node says that it has collected, the commit holds, and stores nothing in the name of another node's agent.
func FuzzCollectedFromANode(f *testing.F) {
	mangle.Seed(f, `{"agent":"a","reports":[{"file":"r","delivery_id":"DELIVERY","state":"read","detail":"b"}],
		"messages":[{"file":"f","idempotency_key":"k","recipients":["b","operator"],"text":"x","delivery":"inbox","reply_to":"MESSAGE"},{"file":"g","fault":"b"}]}`)
	f.Fuzz(func(t *testing.T, text string, edits []byte) {
		p := newPair(t)
		text = strings.NewReplacer("DELIVERY", p.sent.Deliveries[0].ID, "MESSAGE", p.sent.ID).Replace(text)
		var found nodeproto.Collected
		if json.Unmarshal([]byte(mangle.JSON(text, edits)), &found) != nil {
			return
		}
		settlement := p.hear("alpha", found)
		if settlement.Held == nil && len(settlement.Receipts) != len(found.Messages) {
			t.Errorf("%+v is left unanswered by %+v", found, settlement)
		}
		for _, receipt := range settlement.Receipts {
			if (receipt.Message == nil) == (receipt.Refusal == nil) || receipt.Message != nil && receipt.Message.Sender != "a" {
				t.Errorf("%+v got %+v", found, receipt)
			}
		}
	})
}
