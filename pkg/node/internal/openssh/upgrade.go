package openssh

import (
	"context"
	"fmt"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/selfinstall"
)

const (
	// The programs that arrive do the rest, so this works whatever version is there.
	installScript = `set -e; d="$HOME/` + selfinstall.Folder + `.new"; rm -rf "$d"; mkdir -p "$d"; tar -xf - -C "$d"; exec "$d/firefly-node" install`

	upgradeTimeout = 10 * time.Minute
)

// Upgrade copies this machine's helper and spawner to another, and has it run them.
func (c *Client) Upgrade(ctx context.Context, remote nodeproto.Remote) (none transport.None, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, upgradeTimeout, fmt.Errorf("the upgrade did not finish in %s", upgradeTimeout))
	defer cancel()
	s, err := c.newSession(ctx, remote)
	if err != nil {
		return none, err
	}
	defer s.close()
	install := s.command(installScript)
	if install.Stdin, err = selfinstall.Archive(); err != nil {
		return none, err
	}
	if _, err := install.Output(ctx); err != nil {
		return none, s.explain(err)
	}
	return none, nil
}
