package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

const (
	writableRoots = "sandbox_workspace_write.writable_roots"
	// outboxProfile is the read-only sandbox, but for the agent's outbox.
	outboxProfile = "read-only-with-outbox"
)

type object = map[string]any

// userConfig is the part of the user's config that the bridge adds to, and so must not replace.
type userConfig struct {
	Instructions string `json:"developer_instructions"`
	Sandbox      struct {
		Writable []string `json:"writable_roots"`
	} `json:"sandbox_workspace_write"`
}

// amend passes on a message from the TUI. One that opens a thread for the user
// gains the instructions and the outbox, and its ID is returned.
func (b *bridge) amend(data []byte) (id string, amended []byte, opens bool) {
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
		b.amendParams(params)
		if encoded, err := json.Marshal(request); err == nil {
			data = encoded
		}
	}
	return string(head.ID), data, true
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
