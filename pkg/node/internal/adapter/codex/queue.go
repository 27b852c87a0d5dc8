package codex

import (
	"context"
	"errors"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// item is a step of a thread, of which only a user message with a client ID matters here.
type item struct {
	Type     string               `json:"type"`
	ClientID string               `json:"clientId"`
	Content  []codexrpc.UserInput `json:"content"`
}

func (b *bridge) noteItem(threadID string, i item) {
	if i.Type != codexrpc.ItemUserMessage || len(i.Content) != 1 {
		return
	}
	if delivery, ok := adapter.DeliveryOf(i.Content[0].Text); ok && delivery == i.ClientID {
		b.record(adapter.Entry{Kind: adapter.KindIncluded, Session: threadID, Delivery: delivery, Digest: adapter.Digest(i.Content[0].Text)})
	}
}

func (b *bridge) begin(ctx context.Context, threadID string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if b.launch.Prompt != "" {
		if err := b.conn.Call(ctx, codexrpc.MethodTurnStart, codexrpc.TurnStartParams{ThreadID: threadID, Input: input(b.launch.Prompt)}, nil); err != nil {
			return err
		}
	}
	_, err := b.queued(ctx, threadID, "")
	return err
}

func input(text string) []codexrpc.UserInput { return []codexrpc.UserInput{{Type: "text", Text: text}} }

// answer serves the helper. What the server refuses had no effect, but any other failure may have had.
func (b *bridge) answer(ctx context.Context, request adapter.Request) (reply adapter.Reply, err error) {
	b.mu.Lock()
	shown, stalled := b.thread == request.Session, b.stalled[request.Session]
	b.mu.Unlock()
	switch {
	case request.Op == adapter.OpHolds:
		reply.Holds, err = b.holds(ctx, request.Session, request.Delivery, stalled && !shown)
	case !shown:
		reply.Refusal = "the TUI has switched to another thread"
	case request.Op == adapter.OpBind:
		_, err = b.status(ctx, request.Session)
	case request.Op == adapter.OpSubmit:
		err = b.enqueue(ctx, request, stalled)
	default:
		reply.Refusal = "the agent's bridge is from an older version of Firefly"
	}
	if refusal, ok := errors.AsType[*codexrpc.Error](err); ok {
		return adapter.Reply{Refusal: "Codex refused: " + refusal.Message}, nil
	}
	return reply, err
}

func (b *bridge) enqueue(ctx context.Context, request adapter.Request, stalled bool) error {
	params := object{"threadId": request.Session, "clientUserMessageId": request.Delivery, "input": input(request.Text)}
	if err := b.conn.Call(ctx, "thread/queue/add", params, nil); err != nil {
		return err
	}
	if stalled {
		// The message is queued whatever comes of this. It fails if the user has started a turn since.
		_ = b.conn.Call(ctx, "thread/queue/start", codexrpc.ThreadParams{ThreadID: request.Session}, nil)
	}
	return nil
}

// holds looks in the order in which a message moves, so that it cannot slip past:
// the queue, a turn that is starting, the thread.
//
// An abandoned thread was interrupted and then left, so its queue will not move. A
// message there is withdrawn, or it would stand in the way of a rebind for good.
func (b *bridge) holds(ctx context.Context, threadID, delivery string, abandoned bool) (bool, error) {
	entry, err := b.queued(ctx, threadID, delivery)
	if err != nil || entry != "" && !abandoned {
		return true, err
	}
	if entry != "" {
		if err := b.conn.Call(ctx, "thread/queue/delete", object{"threadId": threadID, "queuedSubmissionId": entry}, nil); err != nil {
			return true, err
		}
	}
	state, err := b.status(ctx, threadID)
	if err != nil {
		return false, err
	}
	err = pages(ctx, b.conn, "thread/items/list", object{"threadId": threadID, "sortDirection": "desc"}, func(entry struct{ Item item }) bool {
		if entry.Item.ClientID != delivery {
			return false
		}
		b.noteItem(threadID, entry.Item)
		return true
	})
	return state.Type == "active", err
}

// queued returns the ID of the delivery's entry in the queue, if it has one.
func (b *bridge) queued(ctx context.Context, threadID, delivery string) (id string, err error) {
	err = pages(ctx, b.conn, "thread/queue/list", object{"threadId": threadID}, func(entry struct{ ID, ClientUserMessageID string }) bool {
		if entry.ClientUserMessageID == delivery {
			id = entry.ID
		}
		return id != ""
	})
	return id, err
}

func (b *bridge) status(ctx context.Context, threadID string) (status, error) {
	var read struct{ Thread thread }
	err := b.conn.Call(ctx, "thread/read", codexrpc.ThreadParams{ThreadID: threadID}, &read)
	return read.Thread.Status, err
}

// pages goes through a list until found reports true.
func pages[T any](ctx context.Context, conn *codexrpc.Conn, method string, params object, found func(T) bool) error {
	for {
		var page struct {
			Data       []T
			NextCursor any
		}
		if err := conn.Call(ctx, method, params, &page); err != nil {
			return err
		}
		if slices.ContainsFunc(page.Data, found) || page.NextCursor == nil {
			return nil
		}
		params["cursor"] = page.NextCursor
	}
}
