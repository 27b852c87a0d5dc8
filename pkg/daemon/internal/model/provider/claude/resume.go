package claude

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// resumeFrom is the number of turns whose replay takes about as long as starting a process.
const resumeFrom = 200

// resume starts a process that has read the first turns of a long history from a file, and says how
// many. Claude Code reads one only as it starts. Without a process, the whole history must be replayed.
func (l *Launcher) resume(ctx context.Context, settings worker.Settings, history []streamjson.Input) (_ *session, turns int) {
	if turns = resumableTurns(history); turns < resumeFrom || !l.Report().Native || l.cannotResume.Load() {
		return nil, 0
	}
	s, err := l.startFrom(ctx, settings, history[:turns+1])
	if err != nil && ctx.Err() == nil && !l.cannotResume.Swap(true) {
		slog.Warn("Claude Code could not read a long history from a file, so it will get one message at a time", "error", err)
	}
	return s, turns
}

// resumableTurns counts the turns that reach the model from a file as they do by replay. The last is the assistant's.
func resumableTurns(history []streamjson.Input) int {
	if history[0].Type != streamjson.TypeUser {
		return 0
	}
	// Claude Code shrinks an image, and checks a document, only as it takes in a message.
	count := slices.IndexFunc(history, func(turn streamjson.Input) bool { return hasMedia(turn.Message.Content) })
	if count < 0 {
		count = len(history)
	}
	return min(count, len(history)-1) / 2 * 2
}

func hasMedia(content streamjson.Blocks) bool {
	return slices.ContainsFunc(content, func(block streamjson.Block) bool { return block.Source != nil || hasMedia(block.Content) })
}

// startFrom starts a process that has all but the last of the turns. The file needs the last one
// too: if it ended on a call, Claude Code would make up the result.
func (l *Launcher) startFrom(ctx context.Context, settings worker.Settings, turns []streamjson.Input) (*session, error) {
	data, ids, err := sessionFile(turns)
	if err != nil {
		return nil, err
	}
	file, err := l.env.Node.Spawner.Lend(ctx, spawnerproto.LendRequest{Extension: ".jsonl", Data: data})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s, err := l.spawn(ctx, true, "--resume", file.Path, "--resume-session-at", ids[len(ids)-2])
	if err != nil {
		return nil, err
	}
	// Claude Code replies once it has read the file. With a history, it takes no later system prompt.
	err = s.initialize(ctx, worker.Settings{System: settings.System})
	if err == nil {
		err = s.setUp(ctx, settings)
	}
	if err != nil {
		s.link.close()
		return nil, err
	}
	s.used = true
	return s, nil
}

// sessionFile returns turns as Claude Code saves a session, and the ID of each.
func sessionFile(turns []streamjson.Input) (data []byte, ids []string, err error) {
	var file bytes.Buffer
	entry := streamjson.Saved{SessionID: uuid.NewString(), Timestamp: time.Now().UTC()}
	for _, turn := range turns {
		entry.Type, entry.UUID, entry.Message = turn.Type, uuid.NewString(), turn.Message
		if turn.Type == streamjson.TypeAssistant {
			entry.Message.ID = entry.UUID // Answers with the same ID are joined.
		}
		if err := json.NewEncoder(&file).Encode(entry); err != nil {
			return nil, nil, err
		}
		ids, entry.Parent = append(ids, entry.UUID), new(entry.UUID)
	}
	return file.Bytes(), ids, nil
}
