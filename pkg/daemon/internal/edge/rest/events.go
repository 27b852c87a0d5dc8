package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
)

const keepaliveInterval = 15 * time.Second

func (a *API) mountEvents() {
	event := a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Event](), true, "")
	huma.Register(a.huma, huma.Operation{
		OperationID: "event_follow", Method: http.MethodGet, Path: Prefix + "events", Tags: []string{"event"},
		Summary: "Follow the notifications that the caller may see, as server-sent events",
		Responses: map[string]*huma.Response{"200": {
			Description: "Each event's data is one object. A frame with only an id moves the cursor on.",
			Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: event}},
		}},
	}, func(ctx context.Context, query *ops.EventQuery) (*huma.StreamResponse, error) {
		stream, err := a.ops.FollowEvents(ctx, *query)
		if err != nil {
			return nil, fail(ctx, err)
		}
		return &huma.StreamResponse{Body: func(exchange huma.Context) {
			_, w := humago.Unwrap(exchange)
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Cache-Control", "no-cache")
			if err := sendEvents(ctx, w, stream, query.Stored); err != nil && ctx.Err() == nil {
				_ = compat.Send(w, appendFrame([]byte("event: error\n"), api.ErrorResponse{Error: api.AsError(err)})) // the stream ends anyway
			}
		}}, nil
	})
}

// sendEvents opens with the cursor and repeats it as its keepalive, so that a
// reader who has been shown nothing can still reconnect without a gap.
func sendEvents(ctx context.Context, w http.ResponseWriter, stream *ops.EventStream, storedOnly bool) error {
	keepalive := time.NewTicker(keepaliveInterval)
	defer keepalive.Stop()
	cursorFrame := func() []byte { return fmt.Appendf(nil, "id: %s\n\n", stream.Cursor()) }
	for frames := cursorFrame(); ; {
		changed := stream.Changed()
		events, more, err := stream.Read(ctx)
		if err != nil {
			return err
		}
		for _, event := range events {
			frames = appendFrame(fmt.Appendf(frames, "id: %s\n", event.ID), event)
		}
		if err := compat.Send(w, frames); err != nil || storedOnly && !more {
			return err
		}
		if frames = frames[:0]; more {
			continue
		}
		select {
		case <-changed:
		case <-keepalive.C:
			frames = cursorFrame()
		case <-stream.Stopping():
			return compat.Send(w, cursorFrame())
		case <-ctx.Done():
			return nil
		}
	}
}

func appendFrame(frames []byte, data any) []byte {
	encoded, _ := json.Marshal(data) // events and errors hold only what has been JSON before
	return fmt.Appendf(frames, "data: %s\n\n", encoded)
}
