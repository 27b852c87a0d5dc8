package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

type object = map[string]any

// channel carries one reply to a CLI. A write fails only once the CLI has hung up, which a
// reply learns from its context, so write errors are dropped.
type channel interface {
	// header holds the reply's headers, until something has been sent.
	header() http.Header
	send(kind string, fields object)
	// whole answers with one body in place of a stream.
	whole(status int, body object)
	started() bool
}

// eventStream is a [channel] of server-sent events.
type eventStream struct {
	w     http.ResponseWriter
	begun bool
}

func (e *eventStream) header() http.Header           { return e.w.Header() }
func (e *eventStream) whole(status int, body object) { writeJSON(e.w, status, body) }
func (e *eventStream) started() bool                 { return e.begun }

func (e *eventStream) send(kind string, fields object) {
	if !e.begun {
		e.begun = true
		e.w.Header().Set("Content-Type", "text/event-stream")
	}
	if kind != "" { // not every format names its events
		fields["type"] = kind
		_, _ = fmt.Fprintf(e.w, "event: %s\n", kind)
	}
	_, _ = fmt.Fprintf(e.w, "data: %s\n\n", encode(fields))
	_ = http.NewResponseController(e.w).Flush()
}

func writeJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, encode(value))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("scripted: a reply is not JSON: %v", err))
	}
	return string(data)
}

func newID(prefix string) string { return prefix + "_" + rand.Text() }
