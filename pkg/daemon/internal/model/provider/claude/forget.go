package claude

import (
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

// span is the IDs of a conversation's first and last user message.
type span struct{ first, last string }

// canRewind reports whether rewinding would leave nothing of a conversation. It would leave
// the functions, and an answer that comes before the first user message.
func (s *session) canRewind(history []streamjson.Input) bool {
	isAllText := !slices.ContainsFunc(history, func(turn streamjson.Input) bool {
		return slices.ContainsFunc(turn.Message.Content, func(block streamjson.Block) bool { return block.Type != streamjson.BlockText })
	})
	return s.native && len(s.offer.tools) == 0 && history[0].Type == streamjson.TypeUser && isAllText
}

// forget removes the conversation. A /clear always can, but the model sees its record in each later one.
func (s *session) forget(ctx context.Context) error {
	sent := s.sent
	s.sent = nil
	if sent == nil {
		return s.clear(ctx)
	}
	var outcome struct {
		Rewound bool     `json:"rewound"`
		Kept    []string `json:"lastKeptUuids"`
	}
	request := object{"subtype": "rewind_conversation", "target_message_uuid": sent.first, "last_seen_user_message_uuid": sent.last}
	if err := s.link.control(ctx, worker.ReplyTimeout, request, &outcome); err != nil && !isRejected(err) {
		return err
	}
	// A version that does not say what it has kept may have kept something.
	if !outcome.Rewound || outcome.Kept == nil || len(outcome.Kept) > 0 {
		return s.clear(ctx)
	}
	s.used = false
	return s.checkTools()
}

func (s *session) clear(ctx context.Context) error {
	command := streamjson.UserMessage(streamjson.TextBlock("/clear"))
	command.ClientComposed = false
	s.link.send(command, nil)
	if err := s.link.expect(ctx, worker.ReplyTimeout, func() bool { return s.link.cleared && !s.link.running }); err != nil {
		return err
	}
	s.used, s.hasRecord = false, true
	s.link.with(s.link.functions.forgetCalls)
	return s.checkTools()
}

func (s *session) checkTools() error {
	var offered []string
	s.link.with(func() { offered = s.link.offered })
	return s.offer.checkNoOthers(offered)
}
