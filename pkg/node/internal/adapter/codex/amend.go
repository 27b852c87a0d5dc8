package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

const (
	writableRoots = "sandbox_workspace_write.writable_roots"
	// outboxProfile is the read-only sandbox, but for the agent's outbox.
	outboxProfile = "read-only-with-outbox"
)

type object = map[string]any

// userConfig is the part of the user's config that the bridge reads. What it adds to, it must not replace.
type userConfig struct {
	Instructions string `json:"developer_instructions"`
	Sandbox      struct {
		Writable []string `json:"writable_roots"`
	} `json:"sandbox_workspace_write"`
	// Projects are the folders that the user has trusted, or refused to.
	Projects map[string]any `json:"projects"`
}

// amend passes on a message from the TUI. One that opens a thread for the user
// gains the instructions and the outbox, and its ID is returned.
func (b *bridge) amend(data []byte, needsProfile bool) (id string, amended []byte, opens bool) {
	var head struct {
		ID     json.RawMessage
		Method string
		Params struct{ Ephemeral bool }
	}
	_ = json.Unmarshal(data, &head)
	// The TUI's own errands, such as making a title, are ephemeral.
	if !slices.Contains([]string{"thread/start", "thread/resume", "thread/fork"}, head.Method) || head.Params.Ephemeral {
		return "", data, false
	}
	var request object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&request)
	if params, ok := request["params"].(object); ok {
		if needsProfile {
			params["permissions"] = outboxProfile
		}
		b.amendParams(params)
		if encoded, err := json.Marshal(request); err == nil {
			data = encoded
		}
	}
	return string(head.ID), data, true
}

// withSavedProfile returns a request anew if Codex has refused it for want of the outbox's profile.
// Newer versions resume a thread with the profile that it was saved with. That cannot be
// defined beforehand, since Codex then refuses every thread that has another sandbox.
func (b *bridge) withSavedProfile(answer []byte, opening *sync.Map) []byte {
	if !bytes.Contains(answer, []byte(outboxProfile)) {
		return nil
	}
	var refusal struct {
		ID    json.RawMessage
		Error struct{ Message string }
	}
	_ = json.Unmarshal(answer, &refusal)
	stored, _ := opening.Load(string(refusal.ID))
	request, _ := stored.([]byte)
	if request == nil || !strings.Contains(refusal.Error.Message, outboxProfile) {
		return nil
	}
	opening.Store(string(refusal.ID), []byte(nil)) // so that it is sent again only once
	_, again, _ := b.amend(request, true)
	return again
}

func (b *bridge) amendParams(params object) {
	given, _ := params["developerInstructions"].(string)
	params["developerInstructions"] = strings.TrimSpace(cmp.Or(given, b.config.Instructions) + "\n\n" + b.launch.Instructions)

	config, _ := params["config"].(object)
	if config == nil {
		config = object{}
	}
	params["config"] = config
	config[writableRoots] = append(slices.Clone(b.config.Sandbox.Writable), b.launch.Writable...)
	if params["sandbox"] == "read-only" || params["permissions"] == outboxProfile {
		config["permissions."+outboxProfile] = object{
			"extends": ":read-only", "filesystem": object{spool.OutboxOf(b.launch.SpoolDir()): "write"},
		}
		params["sandbox"], params["permissions"] = nil, outboxProfile
	}
}
