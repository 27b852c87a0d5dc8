package direct_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/direct"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

const (
	agent = "agent_a"
	peer  = "agent_b"
)

// rig is a dispatcher and a real spool, with the test in the place of the runtime.
type rig struct {
	*testing.T
	places     direct.Places
	dispatcher *direct.Dispatcher
	spools     *spool.Set
	spool      *spool.Spool
	journal    adapter.Journal
	endpoint   adapter.Endpoint
	sent       int64

	mu sync.Mutex
	// texts are those submitted, in order. mute leaves a submission unanswered.
	texts       []string
	mute, holds bool
}

func newRig(t *testing.T, version string) *rig {
	t.Parallel()
	dir, err := os.MkdirTemp("", "direct") //nolint:usetesting // A socket's path must be short.
	r := &rig{T: t, places: direct.Places{Dir: filepath.Join(dir, "launches"), Sockets: filepath.Join(dir, "sockets")}}
	r.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	r.spools, err = spool.OpenSet(dir, "/bin/true")
	r.must(err)
	t.Cleanup(func() { _ = r.spools.Close() })
	opened, err := r.spools.Open(t.Context(), nodeproto.Roster{Agent: api.BusMember{ID: agent}, Limits: nodeproto.SpoolLimits{
		InboxMessages: 100, BusMessage: 8192, SpoolFile: 1 << 15, SpoolFiles: 1000, SpoolSize: 1 << 20, NodeSpools: 1,
	}})
	r.must(err)
	r.spool, err = spool.Open(opened.Dir)
	r.must(err)
	t.Cleanup(func() { _ = r.spool.Close() })

	r.dispatcher, err = direct.Open(r.places)
	r.must(err)
	t.Cleanup(func() { _ = r.dispatcher.Close() })
	_, err = r.dispatcher.Prepare(t.Context(), nodeproto.AdapterSpec{AgentID: agent, Adapter: api.AdapterOMP, Version: version, Tool: opened.Tool, DirectPerHour: 3})
	r.must(err)
	r.journal = adapter.JournalIn(filepath.Join(r.places.Dir, agent))
	r.endpoint.Socket = filepath.Join(dir, "in")
	listener, err := net.Listen("unix", r.endpoint.Socket)
	r.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go adapter.Serve(listener, r.answer)
	return r
}

func tested() string { return nodeproto.TestedVersions(api.AdapterOMP)[0] }

func (r *rig) answer(_ context.Context, request adapter.Request) (adapter.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.Op != adapter.OpSubmit {
		return adapter.Reply{Holds: r.holds}, nil
	}
	if state, _ := r.spool.Reported(request.Delivery); state != api.DeliveryUncertain {
		r.Errorf("%s was submitted while %s", request.Delivery, state)
	}
	if r.texts = append(r.texts, request.Text); r.mute {
		return adapter.Reply{}, errors.New("mute")
	}
	return adapter.Reply{}, nil
}

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restart() {
	r.must(r.dispatcher.Close())
	var err error
	r.dispatcher, err = direct.Open(r.places)
	r.must(err)
}

func (r *rig) show(session string) {
	r.must(r.journal.Append(adapter.Entry{Kind: adapter.KindSession, Session: session, Endpoint: r.endpoint}))
}

func (r *rig) include(session string, letter nodeproto.Letter) {
	r.must(r.journal.Append(adapter.Entry{
		Kind: adapter.KindIncluded, Session: session, Delivery: letter.DeliveryID, Digest: adapter.Digest(adapter.Frame(letter)),
	}))
}

func (r *rig) send(sender string, method api.DeliveryMethod) nodeproto.Letter {
	r.sent++
	letter := nodeproto.Letter{Seq: r.sent, DeliveryID: fmt.Sprint("dlv_", r.sent), Sender: sender, Delivery: method, Text: "hello"}
	_, err := r.spools.Push(r.Context(), nodeproto.Push{Letters: map[string][]nodeproto.Letter{agent: {letter}}})
	r.must(err)
	return letter
}

func (r *rig) direct() nodeproto.Letter { return r.send(api.Operator, api.DeliverDirect) }

func (r *rig) await(letter nodeproto.Letter, want api.DeliveryState) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		state, err := r.spool.Reported(letter.DeliveryID)
		r.must(err)
		if state == want {
			return
		}
		if time.Now().After(deadline) {
			r.Fatalf("%s is %s, want %s", letter.DeliveryID, state, want)
		}
	}
}

func (r *rig) awaitDirect(want api.DirectState) api.DirectDelivery {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	for revision := ""; ; {
		runtimes, err := r.dispatcher.AwaitRuntimes(ctx, revision)
		r.must(err)
		if revision = runtimes.Revision; len(runtimes.Agents) == 1 && runtimes.Agents[0].Direct.State == want {
			return runtimes.Agents[0].Direct
		}
	}
}

func (r *rig) rebind(session string) error {
	_, err := r.dispatcher.Rebind(r.Context(), nodeproto.Rebinding{AgentID: agent, Session: session})
	return err
}

func (r *rig) wantSubmitted(letters ...nodeproto.Letter) {
	r.Helper()
	r.set(func() {
		if !slices.EqualFunc(r.texts, letters, func(text string, letter nodeproto.Letter) bool { return text == adapter.Frame(letter) }) {
			r.Errorf("the runtime was handed %q, want %d others", r.texts, len(letters))
		}
	})
}

func TestInclusionNeedsTheIDTheTextAndTheBoundSession(t *testing.T) {
	r := newRig(t, tested())
	r.send(peer, api.DeliverInbox)
	letter := r.direct()
	r.awaitDirect(api.DirectStarting)
	r.show("one")
	r.await(letter, api.DeliverySubmitted)

	altered, other := letter, letter
	altered.Text, other.DeliveryID = "hello ", "dlv_other"
	r.include("one", altered)
	r.include("one", other)
	r.include("two", letter)
	later := r.direct()
	r.await(later, api.DeliverySubmitted)
	r.await(letter, api.DeliverySubmitted)

	// Evidence from while no helper runs is not lost.
	r.must(r.dispatcher.Close())
	r.include("one", letter)
	var err error
	r.dispatcher, err = direct.Open(r.places)
	r.must(err)
	r.await(letter, api.DeliveryIncluded)
	r.wantSubmitted(letter, later)
}

func TestLetterThatWasReadFirstIsStillSeenToBeIncluded(t *testing.T) {
	r := newRig(t, tested())
	r.show("one")
	letter := r.direct()
	r.await(letter, api.DeliverySubmitted)
	_, err := r.spool.Read(letter.DeliveryID)
	r.must(err)
	r.include("one", nodeproto.Letter{DeliveryID: "../roster.json"})
	r.include("one", letter)
	r.await(letter, api.DeliveryIncluded)
}

func TestUncertainDeliveryIsSettledButNeverRepeated(t *testing.T) {
	r := newRig(t, tested())
	r.set(func() { r.mute, r.holds = true, true })
	r.show("one")
	lost := r.direct()
	r.awaitDirect(api.DirectSuspended)
	r.restart()
	r.set(func() { r.mute = false })

	// The same session may be rebound whatever is open.
	r.must(r.rebind("one"))
	next := r.direct()
	r.await(next, api.DeliverySubmitted)
	r.must(r.dispatcher.Reconcile(t.Context(), agent))
	r.await(lost, api.DeliveryUncertain)

	r.set(func() { r.holds = false })
	r.include("one", next)
	r.must(r.dispatcher.Reconcile(t.Context(), agent))
	r.await(lost, api.DeliveryFailed)
	r.await(next, api.DeliveryIncluded)
	r.wantSubmitted(lost, next)
}

func TestSwitchSuspendsUntilAConfirmedRebind(t *testing.T) {
	r := newRig(t, tested())
	r.show("one")
	open := r.direct()
	r.await(open, api.DeliverySubmitted)
	beforeSwitch := time.Now().Add(-time.Second)
	r.show("two")
	r.show("one")
	r.awaitDirect(api.DirectSuspended)
	r.show("two")
	waiting := r.direct()

	for session, words := range map[string]string{"one": "now shows the session two", "two": "reconcile"} {
		if err := r.rebind(session); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("a rebind to %s gave %v", session, err)
		}
	}
	r.await(waiting, api.DeliveryOnNode)
	r.include("one", open)
	r.must(r.rebind("two"))
	r.await(waiting, api.DeliverySubmitted)

	r.must(r.journal.Append(adapter.Entry{Kind: adapter.KindSession, At: beforeSwitch, Session: "one"}))
	r.restart()
	r.await(r.direct(), api.DeliverySubmitted)
	if bound := r.awaitDirect(api.DirectReady).SessionID; bound != "two" {
		t.Errorf("a stale observation left %s bound", bound)
	}
}

func TestPeersWakeAnAgentOnlySoOften(t *testing.T) {
	r := newRig(t, tested())
	r.show("one")
	for range 3 {
		r.await(r.send(peer, api.DeliverDirect), api.DeliverySubmitted)
	}
	r.restart()
	excess := r.send(peer, api.DeliverDirect)
	r.await(excess, api.DeliveryFailed)
	r.await(r.direct(), api.DeliverySubmitted)
	if _, waiting, _ := r.spool.Letter(excess.DeliveryID); !waiting {
		t.Error("the message is not in the inbox")
	}
}

func TestRuntimeIsHandedOnlySoManyAtOnce(t *testing.T) {
	r := newRig(t, tested())
	var letters []nodeproto.Letter
	for range 17 {
		letters = append(letters, r.direct())
	}
	r.show("one")
	r.await(letters[15], api.DeliverySubmitted)
	r.must(r.rebind("one")) // It waits for the deliveries under way.
	r.wantSubmitted(letters[:16]...)
	r.include("one", letters[0])
	r.await(letters[16], api.DeliverySubmitted)
}

func TestOldVersionKeepsOnlyItsInbox(t *testing.T) {
	r := newRig(t, "1.0.0")
	r.show("one")
	if reason := r.awaitDirect(api.DirectUnavailable).Reason; !strings.Contains(reason, "upgrade it") {
		t.Errorf("the reason is %q", reason)
	}
	r.await(r.direct(), api.DeliveryFailed)
	r.wantSubmitted()
}
