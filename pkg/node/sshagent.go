package node

import (
	"context"
	"net"
	"path/filepath"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const sshAgentTimeout = 2 * time.Second

// findSSHAgent connects to each socket, since that of a login which has ended may still be there.
func (s *server) findSSHAgent(ctx context.Context, request nodeproto.Request[string]) (string, error) {
	for _, socket := range []string{request.Args, s.source.Env(ctx).Get("SSH_AUTH_SOCK")} {
		if !filepath.IsAbs(socket) {
			continue
		}
		if conn, err := (&net.Dialer{Timeout: sshAgentTimeout}).DialContext(ctx, "unix", socket); err == nil {
			return socket, conn.Close()
		}
	}
	return "", nil
}
