package direct

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

const (
	// maxOpen bounds the messages that a runtime has and is yet to include. Claude Code drops a longer burst.
	maxOpen = 16
	// A runtime may name its socket a moment before it listens there.
	dialPatience = 3 * time.Second
	dialPause    = 50 * time.Millisecond
	// settleTime is how long a runtime may take to show that it has a message.
	settleTime = 3 * time.Second
)

// courier delivers to one agent. Its methods run one at a time.
type courier struct {
	launch   adapter.Launch
	exchange adapter.Exchange
	spool    *spool.Spool
	// publish is told how the runtime stands, whenever the journal has been read.
	publish func(nodeproto.Runtime)

	mu      sync.Mutex
	offset  int64
	binding binding
	// handedAt is the last time at which this helper, or the one before, may have submitted anything.
	handedAt time.Time
}

// parcel is a direct letter, and how far it has got.
type parcel struct {
	nodeproto.Letter
	state api.DeliveryState
}

func (p parcel) isOpen() bool {
	return p.state == api.DeliveryUncertain || p.state == api.DeliverySubmitted
}

func (c *courier) runtime() nodeproto.Runtime {
	return nodeproto.Runtime{AgentID: c.launch.AgentID, Activity: c.binding.activity, Direct: c.binding.direct(c.launch.Support)}
}

func (c *courier) readJournal() (err error) {
	c.offset, err = c.launch.Journal().Read(c.offset, c.binding.take)
	c.publish(c.runtime())
	return err
}

func (c *courier) record(entry adapter.Entry) error {
	if err := c.launch.Journal().Append(entry); err != nil {
		return err
	}
	return c.readJournal()
}

// survey reads the journal, reports the inclusions that it proves, and returns the parcels that are not settled.
func (c *courier) survey() ([]parcel, error) {
	if err := c.readJournal(); err != nil {
		return nil, err
	}
	for seen := range c.binding.evidence {
		if err := c.weigh(seen); err != nil {
			return nil, err
		}
		delete(c.binding.evidence, seen)
	}
	letters, err := c.spool.Unread()
	if err != nil {
		return nil, err
	}
	var parcels []parcel
	for _, letter := range letters {
		if letter.Delivery != api.DeliverDirect {
			continue
		}
		p := parcel{Letter: letter}
		if p.state, err = c.spool.Reported(letter.DeliveryID); err != nil {
			return nil, err
		}
		if p.isOpen() || p.state == api.DeliveryOnNode {
			parcels = append(parcels, p)
		}
	}
	return parcels, nil
}

// weigh reports the inclusion that evidence proves, if any. The letter may have left
// the inbox, since a busy agent can read it there before its runtime takes it up.
func (c *courier) weigh(seen inclusion) error {
	// The binding cannot change while a parcel is open, so it is the one that the parcel was sent under.
	if seen.session != c.binding.bound {
		return nil
	}
	letter, _, err := c.spool.Letter(seen.delivery)
	if api.HasCode(err, api.CodeNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	p := parcel{Letter: letter}
	if p.state, err = c.spool.Reported(seen.delivery); err != nil {
		return err
	}
	submitted := p.isOpen() || p.state == api.DeliveryFailed // Late evidence outranks a failure.
	if !submitted || seen.digest != adapter.Digest(adapter.Frame(letter)) {
		return nil
	}
	return c.spool.Report(seen.delivery, api.DeliveryIncluded, "")
}

// deliver submits, in order, whatever has never been.
func (c *courier) deliver(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ctx.Err() == nil {
		parcels, err := c.survey()
		if err != nil {
			return err
		}
		next := slices.IndexFunc(parcels, func(p parcel) bool { return !p.isOpen() })
		switch direct := c.runtime().Direct; {
		case next < 0:
			return nil
		case direct.State == api.DirectUnavailable:
			err = c.fail(parcels[next], "direct delivery is unavailable: "+direct.Reason)
		case direct.State != api.DirectReady || next >= maxOpen:
			return nil
		case parcels[next].Sender != api.Operator && len(c.binding.wokenSince(time.Now().Add(-rateWindow))) >= c.launch.DirectPerHour:
			// Sending it later would only slow down two agents that answer each other.
			err = c.fail(parcels[next], fmt.Sprintf("peers have woken the agent %d times in an hour, which is limits.direct_per_hour", c.launch.DirectPerHour))
		default:
			err = c.submit(ctx, parcels[next])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *courier) fail(p parcel, why string) error {
	return c.spool.Report(p.DeliveryID, api.DeliveryFailed, why+"; the message stays in the inbox")
}

func (c *courier) submit(ctx context.Context, p parcel) error {
	// Connecting comes before the boundary, so that a runtime which is not there leaves nothing in doubt.
	conn, err := c.dial(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return c.record(adapter.Entry{Kind: adapter.KindFault, Reason: "the agent's CLI cannot be reached: " + err.Error()})
	}
	defer conn.Close()
	if p.Sender != api.Operator {
		if err := c.record(adapter.Entry{Kind: adapter.KindWoken}); err != nil {
			return err
		}
	}
	if err := c.spool.Report(p.DeliveryID, api.DeliveryUncertain, ""); err != nil {
		return err
	}
	reply, err := c.exchange(conn, c.binding.endpoint, adapter.Request{
		Op: adapter.OpSubmit, Session: c.binding.bound, Delivery: p.DeliveryID, Text: adapter.Frame(p.Letter),
	})
	c.handedAt = time.Now()
	switch {
	case err != nil:
		return c.record(adapter.Entry{Kind: adapter.KindFault, Reason: "the agent's CLI did not acknowledge a message: " + err.Error()})
	case reply.Refusal != "":
		return c.fail(p, reply.Refusal)
	default:
		return c.spool.Report(p.DeliveryID, api.DeliverySubmitted, "")
	}
}

func (c *courier) dial(ctx context.Context) (net.Conn, error) {
	for deadline := time.Now().Add(dialPatience); ; time.Sleep(dialPause) {
		conn, err := adapter.Dial(ctx, c.binding.endpoint)
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return conn, err
		}
	}
}

// ask makes a request that submits nothing, and turns a refusal into an error.
func (c *courier) ask(ctx context.Context, request adapter.Request) (adapter.Reply, error) {
	conn, err := adapter.Dial(ctx, c.binding.endpoint)
	var reply adapter.Reply
	if err == nil {
		defer conn.Close()
		reply, err = c.exchange(conn, c.binding.endpoint, request)
	}
	if err != nil {
		return reply, api.Errorf(api.CodeInvalidState, "the agent's CLI cannot be reached (%v); look at it with `firefly agent attach`", err)
	}
	if reply.Refusal != "" {
		return reply, api.Errorf(api.CodeInvalidState, "%s", reply.Refusal)
	}
	return reply, nil
}
