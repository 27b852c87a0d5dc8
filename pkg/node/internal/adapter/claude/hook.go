package claude

import (
	"encoding/json"
	"io"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// maxEvent bounds a hook's input, which may hold a tool's whole output.
const maxEvent = 64 << 20

// activities gives what each hook event says of the session. An empty one depends on the event's fields.
func activities() map[string]api.Activity {
	return map[string]api.Activity{
		"SessionStart":       "",
		"Notification":       "",
		"UserPromptSubmit":   api.ActivityWorking,
		"PostToolUse":        api.ActivityWorking,
		"PostToolUseFailure": api.ActivityWorking,
		"PermissionRequest":  api.ActivityNeedsInput,
		"Stop":               api.ActivityIdle,
		"StopFailure":        api.ActivityIdle,
	}
}

type event struct {
	Name         string `json:"hook_event_name"`
	Session      string `json:"session_id"`
	Source       string `json:"source"`
	Prompt       string `json:"prompt"`
	Notification string `json:"notification_type"`
	// Subagent is set in the events of one, which may work on while the session is idle.
	Subagent string `json:"agent_id"`
}

// Hook records the event on stdin in the journal of the launch in dir.
func Hook(dir string, stdin io.Reader, getenv func(string) string) error {
	at := time.Now()
	var e event
	if err := json.NewDecoder(io.LimitReader(stdin, maxEvent)).Decode(&e); err != nil {
		return err
	}
	var entries []adapter.Entry
	if e.Name == "SessionStart" {
		endpoint := adapter.Endpoint{Socket: getenv("CLAUDE_CODE_MESSAGING_SOCKET"), Token: getenv("CLAUDE_CODE_MESSAGING_TOKEN")}
		entry := adapter.Entry{Kind: adapter.KindSession, At: at, Session: e.Session, Endpoint: endpoint}
		if endpoint.Socket == "" {
			entry = adapter.Entry{Kind: adapter.KindUnavailable, Reason: "Claude Code opened no inbox socket"}
		}
		entries = append(entries, entry)
	}
	if delivery, ok := adapter.DeliveryOf(e.Prompt); ok && e.Name == "UserPromptSubmit" {
		entries = append(entries, adapter.Entry{
			Kind: adapter.KindIncluded, At: at, Session: e.Session, Delivery: delivery, Digest: adapter.Digest(e.Prompt),
		})
	}
	if activity := e.activity(); activity != "" {
		entries = append(entries, adapter.Entry{Kind: adapter.KindActivity, At: at, Activity: activity})
	}
	return adapter.JournalIn(dir).Append(entries...)
}

func (e event) activity() api.Activity {
	switch activity := activities()[e.Name]; {
	case e.Name == "SessionStart" && e.Source != "compact", e.Notification == "idle_prompt":
		return api.ActivityIdle
	case e.Notification == "permission_prompt", e.Notification == "elicitation_dialog":
		return api.ActivityNeedsInput
	case e.Subagent != "" && activity == api.ActivityWorking:
		return ""
	default:
		return activity
	}
}
