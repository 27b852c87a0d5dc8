// Package inboxonly starts the runtimes that take no direct messages, and tells them of their inbox.
// Nothing is written to the workspace or to the user's settings.
package inboxonly

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// Gemini puts the instructions in the first prompt, since no flag adds to the system prompt.
func Gemini(launch adapter.Launch) (nodeproto.AdapterLaunch, error) {
	// It reads the file that a word after an @ names, unless the @ is escaped.
	prompt := strings.ReplaceAll(launch.Instructions+"\n\n"+cmp.Or(launch.Prompt, "You have no task yet. Say that you are ready."), "@", `\@`)
	return nodeproto.AdapterLaunch{Argv: append(slices.Clone(launch.Argv), "--prompt-interactive="+prompt)}, nil
}

// OpenCode names a file of instructions, which is added to the user's own.
func OpenCode(launch adapter.Launch) (nodeproto.AdapterLaunch, error) {
	file := filepath.Join(launch.Dir, "instructions.md")
	settings, _ := json.Marshal(map[string][]string{"instructions": {file}}) // it holds only strings
	argv := slices.Clone(launch.Argv)
	if launch.Prompt != "" { // the mark keeps it from being taken for a command
		argv = append(argv, "--prompt=\u200b"+launch.Prompt)
	}
	return nodeproto.AdapterLaunch{Argv: argv, Env: []string{"OPENCODE_CONFIG_CONTENT=" + string(settings)}}, atomicfile.Write(file, []byte(launch.Instructions))
}
