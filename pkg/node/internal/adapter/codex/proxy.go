package codex

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"github.com/coder/websocket"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// proxy carries one of the TUI's connections to the app-server.
func (b *bridge) proxy(w http.ResponseWriter, r *http.Request) {
	tui, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer tui.CloseNow() //nolint:errcheck // The other end may have closed it.
	tui.SetReadLimit(maxMessage)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	server, err := b.server.dial(ctx)
	if err != nil {
		return
	}
	defer server.CloseNow() //nolint:errcheck // Likewise.

	// opening holds, by ID, the requests whose answers name the TUI's next thread.
	var opening sync.Map
	var outward sync.WaitGroup
	defer outward.Wait()
	outward.Go(func() {
		defer cancel()
		pump(ctx, tui, server, func(data []byte) []byte {
			id, amended, opens := b.amend(data, false)
			if opens {
				opening.Store(id, data)
			}
			return amended
		})
	})
	pump(ctx, server, tui, func(data []byte) []byte {
		if again := b.withSavedProfile(data, &opening); again != nil && server.Write(ctx, websocket.MessageText, again) == nil {
			return nil
		}
		b.watch(ctx, data, &opening)
		return data
	})
	if ctx.Err() == nil {
		b.record(adapter.Entry{Kind: adapter.KindFault, Reason: "the TUI lost its connection to the app-server"})
	}
	cancel()
}

// pump drops a message of which pass makes nil.
func pump(ctx context.Context, from, to *websocket.Conn, pass func([]byte) []byte) {
	for {
		kind, data, err := from.Read(ctx)
		if err != nil {
			return
		}
		if data = pass(data); data != nil && to.Write(ctx, kind, data) != nil {
			return
		}
	}
}

// status is a thread's.
type status struct {
	Type  string   `json:"type"`
	Flags []string `json:"activeFlags"`
}

func (s status) activity() api.Activity {
	switch {
	case slices.Contains(s.Flags, "waitingOnApproval"), slices.Contains(s.Flags, "waitingOnUserInput"):
		return api.ActivityNeedsInput
	case s.Type == "active":
		return api.ActivityWorking
	case s.Type == "idle", s.Type == "systemError":
		return api.ActivityIdle
	default:
		return api.ActivityUnknown
	}
}

type thread struct {
	ID     string `json:"id"`
	Status status `json:"status"`
}

// watch notes what a message to the TUI shows, before the TUI sees it.
func (b *bridge) watch(ctx context.Context, data []byte, opening *sync.Map) {
	var message struct {
		ID     json.RawMessage
		Method string
		Params struct {
			ThreadID string
			Status   status
			Item     item
			Turn     codexrpc.Turn
		}
		Result struct{ Thread thread }
	}
	// A field of another type in some other message is left empty.
	_ = json.Unmarshal(data, &message)
	params := message.Params
	b.mu.Lock()
	shown := params.ThreadID == b.thread
	if message.Method == codexrpc.MethodTurnStarted || message.Method == codexrpc.MethodTurnCompleted {
		b.stalled[params.ThreadID] = params.Turn.Status == codexrpc.TurnInterrupted
	}
	b.mu.Unlock()

	switch message.Method {
	case "":
		if _, opens := opening.LoadAndDelete(string(message.ID)); opens && message.Result.Thread.ID != "" {
			b.show(ctx, message.Result.Thread)
		}
	case codexrpc.MethodItemCompleted:
		b.noteItem(params.ThreadID, params.Item)
	case "thread/status/changed":
		if shown {
			b.record(adapter.Entry{Kind: adapter.KindActivity, Activity: params.Status.activity()})
		}
	}
}

// show notes the TUI's new thread. The first one is also the test of the queue, and gets the first task.
func (b *bridge) show(ctx context.Context, t thread) {
	b.mu.Lock()
	first := b.thread == ""
	b.thread = t.ID
	b.mu.Unlock()
	b.record(adapter.Entry{Kind: adapter.KindActivity, Activity: t.Status.activity()})
	if first {
		if err := b.begin(ctx, t.ID); err != nil {
			b.record(adapter.Entry{Kind: adapter.KindUnavailable, Reason: "Codex's queue does not work: " + err.Error()})
			return
		}
	}
	b.record(adapter.Entry{Kind: adapter.KindSession, Session: t.ID, Endpoint: b.endpoint})
}
