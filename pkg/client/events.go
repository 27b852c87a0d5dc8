package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// maxFrameBytes is the default of limits.attempt_output, since a buffered answer may come as one frame.
const maxFrameBytes = 256 << 20

// Events yields notifications in order until ctx ends. When the service restarts
// it reconnects where it left off, so none is missed or repeated.
//
// An error is the last thing yielded. After [api.CodeEventCursorExpired], list
// the state anew and follow from that list's EventCursor. A service that stays
// away for two minutes is [api.CodeUnavailable].
func (c *Client) Events(ctx context.Context, filter api.EventFilter) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		stream := eventStream{client: c, filter: filter}
		for {
			err := stream.follow(ctx, func(event api.Event) bool { return yield(event, nil) })
			if err == nil {
				return
			}
			if err := stream.down.ride(ctx, err); err != nil {
				yield(api.Event{}, err)
				return
			}
		}
	}
}

// eventStream is a place in the sequence of events, which outlives its connections.
type eventStream struct {
	client *Client
	filter api.EventFilter
	down   outage
}

// follow reads one connection. It returns nil only when the iteration is over.
func (s *eventStream) follow(ctx context.Context, deliver func(api.Event) bool) error {
	query := pageQuery(api.Page{After: s.filter.After})
	if s.filter.Subject != "" {
		query.Set("subject", s.filter.Subject)
	}
	if s.filter.Stored {
		query.Set("stored", "true")
	}
	response, err := s.client.send(ctx, request{method: http.MethodGet, path: route("events"), query: query})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	s.down = outage{}
	for frame, err := range frames(response.Body) {
		if err != nil {
			return s.client.unreachable(ctx, err)
		}
		// A frame without data only moves the cursor.
		s.filter.After = cmp.Or(frame.id, s.filter.After)
		if len(frame.data) == 0 {
			continue
		}
		var message struct {
			api.Event
			api.ErrorResponse
		}
		switch err := json.Unmarshal(frame.data, &message); {
		case err != nil:
			return s.client.stranger()
		case message.Error != nil:
			return message.Error
		case !deliver(message.Event):
			return nil
		}
	}
	if s.filter.Stored {
		return nil
	}
	return s.client.unreachable(ctx, io.EOF)
}

// frame is one server-sent event.
type frame struct {
	id   string
	data []byte
}

// frames yields whole frames only: one that a lost connection cut short is dropped, and replayed later.
func frames(body io.Reader) iter.Seq2[frame, error] {
	return func(yield func(frame, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxFrameBytes)
		var next frame
		for lines.Scan() {
			field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
			switch {
			case len(lines.Bytes()) == 0:
				if !yield(next, nil) {
					return
				}
				next = frame{}
			case string(field) == "id":
				next.id = string(bytes.TrimSpace(value))
			case string(field) == "data":
				next.data = append(next.data, value...)
			}
		}
		if err := lines.Err(); err != nil {
			yield(frame{}, err)
		}
	}
}
