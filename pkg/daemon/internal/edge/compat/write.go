package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const (
	// writeTimeout is how long a caller may take to read one piece of a reply.
	// One that has stopped reading must not hold a worker, or the answer's memory.
	writeTimeout = time.Minute
	writePiece   = 256 << 10
)

// Null is a member that a format requires and for which Firefly has no value.
type Null = *struct{}

// Nullable is a string that is written as null when it is empty.
type Nullable string

// MarshalJSON implements [json.Marshaler].
func (s Nullable) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
}

// WriteJSON sends a whole reply. It fails only before anything is written.
func WriteJSON(w http.ResponseWriter, status int, reply any) error {
	body, err := json.Marshal(reply)
	if err != nil {
		return fmt.Errorf("encoding the reply: %w", err)
	}
	body = append(body, '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = Send(w, body) // The caller has gone, so there is nobody to tell.
	return nil
}

// Send writes data and flushes it, for as long as the caller keeps reading.
func Send(w http.ResponseWriter, data []byte) error {
	// Deadlines are best effort: a writer that is no connection has none.
	control := http.NewResponseController(w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for len(data) > 0 {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		written, err := w.Write(data[:min(len(data), writePiece)])
		if err != nil {
			return err
		}
		data = data[written:]
	}
	return control.Flush()
}
