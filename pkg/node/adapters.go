package node

import (
	"context"
	"fmt"
	"os"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/claude"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter/codex"
)

// runAdapter runs the part of an adapter that lives with its agent, on the launch in dir.
func runAdapter(kind api.Adapter, dir string) int {
	var status int
	var err error
	switch kind {
	case api.AdapterCodex:
		status, err = codex.Run(context.Background(), dir)
	case api.AdapterClaude:
		// A hook's failure is shown to the user, and must not block their prompt.
		if err = claude.Hook(dir, os.Stdin, os.Getenv); err != nil {
			status = 1
		}
	default:
		status, err = 1, fmt.Errorf("there is no adapter %q", kind)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
	}
	return status
}
