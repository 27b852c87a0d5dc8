//go:build system

package e2e

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

// Codex waits 15 seconds for each of its tries.
func TestHangingWebSocketIsTriedOnlyOnce(t *testing.T) { wantOneSlowRequest(t, scripted.ProxyHangs) }
