// Package service starts and stops the suite: "firefly serve", "firefly stop", and
// the start on demand behind "firefly mcp". However many race to start it, one runs.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The programs of the suite.
const (
	daemonProgram  = "fireflyd"
	spawnerProgram = "firefly-spawner"
	nodeProgram    = "firefly-node"
)

const (
	// lockInterval separates tries for a file lock, which cannot be awaited with a context.
	lockInterval = 20 * time.Millisecond
	// changeTimeout bounds the wait for the suite to come up or go down.
	changeTimeout = 2 * time.Minute
)

// findProgram prefers the copy beside this program, which is of the same version.
func findProgram(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
		return path, nil
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s is neither beside %s nor on PATH; install all four programs, with `make install` or `go install ./cmd/...`", name, self)
}

// ping waits for the daemon to answer on its socket, and checks its identity and protocol.
func ping(ctx context.Context, where paths.Paths) error {
	client := transport.NewClient(transport.Daemon, transport.Unix(where.ControlSocket()))
	defer client.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, transport.BaseURL+"/healthz", http.NoBody)
	if err != nil {
		return err
	}
	response, err := client.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var refusal api.ErrorResponse
	if json.NewDecoder(response.Body).Decode(&refusal) == nil && refusal.Error != nil {
		return errors.New(refusal.Error.Message) // whatever its code, this is no outage to wait out
	}
	return nil
}

// pause waits between two tries.
func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(lockInterval):
		return nil
	}
}
