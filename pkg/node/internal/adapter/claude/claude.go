// Package claude adapts an interactive Claude Code session. Messages go to the
// session's own inbox socket, and hooks given at launch keep the journal. Nothing
// is written to the workspace or to the user's settings.
package claude

import (
	"encoding/json"
	"net"
	"path/filepath"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

type object = map[string]any

// Prepare writes the launch's settings, and returns the command that uses them.
func Prepare(launch adapter.Launch) (nodeproto.AdapterLaunch, error) {
	settings := object{
		"permissions": object{"allow": []string{"Bash(" + adapter.Quote(launch.Tool) + " *)"}},
		"sandbox":     object{"filesystem": object{"allowWrite": []string{spool.OutboxOf(launch.SpoolDir())}}},
	}
	// Another version may refuse the whole file over a hook that it does not know.
	if launch.Support.Available {
		command := adapter.Quote(launch.Program) + " " + adapter.Command + " " + string(api.AdapterClaude) + " " + adapter.Quote(launch.Dir)
		hooks := object{}
		for event := range activities() {
			hooks[event] = []object{{"hooks": []object{{"type": "command", "command": command}}}}
		}
		settings["hooks"] = hooks
	}
	data, err := json.Marshal(settings)
	if err != nil {
		return nodeproto.AdapterLaunch{}, err
	}
	file := filepath.Join(launch.Dir, "settings.json")
	argv := slices.Concat(launch.Argv, []string{"--settings", file, "--append-system-prompt", launch.Instructions})
	if launch.Prompt != "" {
		argv = append(argv, "--", launch.Prompt)
	}
	return nodeproto.AdapterLaunch{Argv: argv}, atomicfile.Write(file, data)
}

// Exchange is the [adapter.Exchange] of the inbox socket, which takes messages and says nothing.
func Exchange(conn net.Conn, endpoint adapter.Endpoint, request adapter.Request) (adapter.Reply, error) {
	if request.Op != adapter.OpSubmit {
		// A message that an idle session had would have started a turn.
		return adapter.Reply{Holds: !request.Idle}, nil
	}
	lines := json.NewEncoder(conn)
	if err := lines.Encode(object{"type": "auth", "token": endpoint.Token}); err != nil {
		return adapter.Reply{}, err
	}
	// Claude Code drops a message for any session but its present one.
	return adapter.Reply{}, lines.Encode(object{
		"type": "user", "session_id": request.Session, "message": object{"role": "user", "content": request.Text},
	})
}
