package direct

import (
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// rateWindow is the time over which a peer's messages count against the limit.
const rateWindow = time.Hour

// binding is all that a journal says, so a helper that starts again knows what the last one did.
type binding struct {
	// bound is the session that messages go to: the first seen, until the operator confirms another.
	bound string
	// observed is the session that the runtime showed at observedAt.
	observed   string
	observedAt time.Time
	endpoint   adapter.Endpoint
	// suspension and unavailable say why direct delivery is so, if it is.
	suspension, unavailable string

	activity   api.Activity
	activityAt time.Time
	evidence   map[inclusion]bool
	woken      []time.Time
}

// inclusion is a text that entered a session.
type inclusion struct{ session, delivery, digest string }

func newBinding() binding {
	return binding{activity: api.ActivityUnknown, evidence: map[inclusion]bool{}}
}

func (b *binding) take(entry adapter.Entry) {
	switch entry.Kind {
	case adapter.KindSession:
		b.observe(entry)
	case adapter.KindBound:
		// A switch may have been written between the operator's look and this entry.
		if b.bound = entry.Session; b.observed == b.bound {
			b.suspension, b.observedAt = "", entry.At
		}
	case adapter.KindFault:
		b.suspension = entry.Reason
	case adapter.KindUnavailable:
		b.unavailable = entry.Reason
	case adapter.KindActivity:
		if !isStale(entry.At, b.activityAt) {
			b.activity, b.activityAt = entry.Activity, entry.At
		}
	case adapter.KindIncluded:
		b.evidence[inclusion{entry.Session, entry.Delivery, entry.Digest}] = true
	case adapter.KindWoken:
		b.woken = append(b.wokenSince(entry.At.Add(-rateWindow)), entry.At)
	}
}

// observe suspends at any other session, and coming back to the bound one lifts nothing.
func (b *binding) observe(entry adapter.Entry) {
	if isStale(entry.At, b.observedAt) {
		return
	}
	b.observed, b.observedAt, b.endpoint = entry.Session, entry.At, entry.Endpoint
	if b.bound == "" {
		b.bound = entry.Session
	}
	if entry.Session != b.bound {
		b.suspension = "the runtime switched to another session"
	}
}

// isStale reports whether an entry was overtaken on its way to the journal, as a
// slow hook's can be. One that is much older shows that the clock was set back.
func isStale(at, latest time.Time) bool {
	behind := latest.Sub(at)
	return behind >= time.Millisecond && behind < time.Minute
}

func (b *binding) wokenSince(start time.Time) []time.Time {
	return slices.DeleteFunc(slices.Clone(b.woken), func(at time.Time) bool { return at.Before(start) })
}

func (b *binding) direct(support nodeproto.Support) api.DirectDelivery {
	direct := api.DirectDelivery{State: api.DirectReady, Reason: support.Reason, Untested: support.Untested, SessionID: b.bound}
	switch {
	case !support.Available:
		return api.DirectDelivery{State: api.DirectUnavailable, Reason: support.Reason}
	case b.unavailable != "":
		return api.DirectDelivery{State: api.DirectUnavailable, Reason: b.unavailable, Untested: support.Untested}
	case b.bound == "":
		direct.State = api.DirectStarting
	case b.suspension != "":
		direct.State, direct.Reason, direct.ObservedSessionID = api.DirectSuspended, b.suspension, b.observed
	}
	return direct
}
