package scripted

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/websocket"
)

// Proxy is what stands between Codex and its WebSocket.
type Proxy int

// What a proxy may do with the upgrade. HTTPS always passes.
const (
	ProxyPasses Proxy = iota
	ProxyRefuses
	ProxyHangs
)

// Upgrades counts the times that Codex has asked for a WebSocket.
func (m *Model) Upgrades() int { return int(m.upgrades.Load()) }

// serveSocket speaks the WebSocket mode of the Responses API, which is Codex's default. Each
// message is a request, whose input may continue the previous response on that connection.
func (m *Model) serveSocket(w http.ResponseWriter, r *http.Request) {
	m.upgrades.Add(1)
	switch proxy := m.account.now().Proxy; {
	case proxy == ProxyRefuses:
		http.Error(w, "Forbidden", http.StatusForbidden)
		return
	case proxy == ProxyHangs:
		<-r.Context().Done()
		return
	case accessExpired(r.Header):
		writeJSON(w, http.StatusUnauthorized, expiredToken())
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the peer may have closed it
	conn.SetReadLimit(-1)

	// Reading goes on during a reply, since only that shows when Codex hangs up.
	ctx, hangUp := context.WithCancel(m.life)
	defer hangUp()
	messages := make(chan []byte)
	go func() {
		defer close(messages)
		defer hangUp()
		for {
			_, data, err := conn.Read(ctx)
			if err != nil {
				return
			}
			select {
			case messages <- data:
			case <-ctx.Done():
			}
		}
	}()
	s := &socket{write: func(event object) { _ = conn.Write(ctx, websocket.MessageText, []byte(encode(event))) }}
	for message := range messages {
		if body, generate := s.begin(message); generate {
			m.answerCodex(ctx, newRequest(r.Header, body), s)
		}
	}
}

// socket is the [channel] of one connection's successive replies.
type socket struct {
	write   func(event object)
	headers http.Header
	begun   bool
	// items are the conversation up to the end of the response with the ID last.
	items []any
	last  string
}

// begin returns a message as the whole request that HTTPS would have carried, unless it has been answered here.
func (s *socket) begin(message []byte) (body []byte, generate bool) {
	var fields map[string]json.RawMessage
	var create struct {
		Input    []json.RawMessage `json:"input"`
		Previous string            `json:"previous_response_id"`
		Generate *bool             `json:"generate"`
	}
	s.headers, s.begun = http.Header{}, false
	if json.Unmarshal(message, &fields) != nil || json.Unmarshal(message, &create) != nil {
		return message, true
	}
	switch create.Previous {
	case "":
		s.items = nil
	case s.last:
	default:
		s.whole(http.StatusBadRequest, openAIError("previous_response_not_found", "previous_response_id", "Previous response with id '"+create.Previous+"' not found."))
		return nil, false
	}
	s.last = ""
	for _, item := range create.Input {
		s.items = append(s.items, item)
	}
	// Codex sends its instructions and tools ahead of the first turn, for no answer.
	if create.Generate != nil && !*create.Generate {
		s.send("response.completed", object{"response": object{"id": newID("resp")}})
		return nil, false
	}
	delete(fields, "type")
	delete(fields, "previous_response_id")
	fields["input"] = json.RawMessage(verbatim(append([]any{}, s.items...)))
	return []byte(verbatim(fields)), true
}

func (s *socket) header() http.Header { return s.headers }
func (s *socket) started() bool       { return s.begun }

func (s *socket) send(kind string, fields object) {
	if !s.begun {
		s.begun = true
		for _, event := range limitEvents(s.headers) {
			s.write(event)
		}
	}
	switch kind {
	case "response.output_item.done":
		s.items = append(s.items, fields["item"])
	case "response.completed":
		response, _ := fields["response"].(object)
		s.last, _ = response["id"].(string)
	}
	fields["type"] = kind
	s.write(fields)
}

// whole wraps what HTTPS would have answered.
func (s *socket) whole(status int, body object) {
	headers := object{}
	for name := range s.headers {
		headers[strings.ToLower(name)] = s.headers.Get(name)
	}
	body["type"], body["status"], body["headers"] = "error", status, headers
	s.write(body)
}

// limitEvents says in events what the headers say of each bucket, the account's first.
func limitEvents(header http.Header) []object {
	var prefixes []string
	for name := range header {
		if prefix, ok := strings.CutSuffix(strings.ToLower(name), "-primary-used-percent"); ok {
			prefixes = append(prefixes, prefix)
		}
	}
	slices.Sort(prefixes)
	var events []object
	for _, prefix := range prefixes {
		windows := object{}
		for _, slot := range codexSlots {
			window := object{}
			for _, field := range []string{"used-percent", "window-minutes", "reset-at"} {
				if value, err := strconv.Atoi(header.Get(prefix + "-" + slot + "-" + field)); err == nil {
					window[strings.ReplaceAll(field, "-", "_")], windows[slot] = value, window
				}
			}
		}
		events = append(events, object{
			"type": "codex.rate_limits", "plan_type": "plus", "rate_limits": windows,
			"metered_limit_name": strings.ReplaceAll(strings.TrimPrefix(prefix, "x-"), "-", "_"),
			"credits":            codexCredits(header.Get("X-Codex-Credits-Has-Credits") == "true"),
		})
	}
	return events
}
