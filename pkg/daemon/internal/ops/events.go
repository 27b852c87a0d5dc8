package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// EventQuery selects notifications.
type EventQuery struct {
	After       string `query:"after" doc:"Replay the events after this ID, or all that are retained with \"oldest\". Default: start from now."`
	LastEventID string `header:"Last-Event-ID" doc:"The same as after, and wins over it, as a reconnecting browser needs."`
	Subject     string `query:"subject" doc:"Only events about the thing with this whole ID."`
	Stored      bool   `query:"stored" doc:"End after the events that exist now."`
}

// EventStream is one caller's view of the notifications.
type EventStream struct {
	*events.Reader
	ops     *Ops
	subject string
}

// FollowEvents opens a stream of the events that the caller may see.
func (o *Ops) FollowEvents(ctx context.Context, query EventQuery) (*EventStream, error) {
	err := auth.Caller(ctx).Reading().Require(api.ScopeJobsRead, api.ScopeInfer, api.ScopeWorkflowsRead, api.ScopeAgentsRead, api.ScopeBusRead)
	if err != nil {
		return nil, err
	}
	if query.LastEventID != "" {
		query.After = query.LastEventID
	}
	reader, err := o.deps.Events.Follow(ctx, query.After)
	return &EventStream{Reader: reader, ops: o, subject: query.Subject}, err
}

// Stopping is closed when the stream should end, because the daemon is stopping.
func (s *EventStream) Stopping() <-chan struct{} { return s.ops.deps.Stopping }

// Read returns those of the next stored events that the caller may see, and
// whether more are stored. It fails once the caller's token has lapsed.
func (s *EventStream) Read(ctx context.Context) (visible []api.Event, more bool, err error) {
	caller := auth.Caller(ctx).Reading()
	err = s.ops.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := auth.Recheck(ctx, tx, caller); err != nil {
			return err
		}
		batch, err := s.Next(ctx, tx)
		for _, event := range batch {
			if (s.subject == "" || s.subject == event.Subject) && sees(caller, event.Audience) {
				visible = append(visible, event.Event)
			}
		}
		more = len(batch) == events.Batch
		return err
	})
	return visible, more, err
}

// Changed returns a channel that is closed once there may be more to read.
func (s *EventStream) Changed() <-chan struct{} { return s.ops.deps.Store.Committed() }

func sees(caller auth.Principal, audience events.Audience) bool {
	inScope := caller.Has(audience.Scope) || audience.Scope == api.ScopeInfer && caller.Has(api.ScopeJobsRead)
	onNode := audience.Node == "" || caller.RequireNode(audience.Node) == nil
	return inScope && onNode && (audience.Principal == "" || caller.Sees(audience.Principal))
}
