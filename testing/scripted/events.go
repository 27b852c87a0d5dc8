package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

type object = map[string]any

// events writes server-sent events. A write fails only once the CLI has hung
// up, which a reply learns from its context, so write errors are dropped.
type events struct {
	w       http.ResponseWriter
	started bool
}

func (e *events) send(kind string, fields object) {
	if !e.started {
		e.started = true
		e.w.Header().Set("Content-Type", "text/event-stream")
	}
	fields["type"] = kind
	_, _ = fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", kind, encode(fields))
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
