// Package relay is `firefly-node stdio`, which a controller runs through SSH. It only
// passes bytes to this account's helper and spawner. Those are services of their own,
// so no work ends with a connection.
package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

const startTimeout = 30 * time.Second

// Run greets the controller on the stream, and relays for it until that ends.
func Run(ctx context.Context, where paths.Paths, stream net.Conn) error {
	hello := introduce(ctx, where)
	text, err := json.Marshal(hello)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(stream, "%s%s\n", nodeproto.Greeting, text); err != nil || hello.Problem != "" {
		return err
	}
	return transport.ServeLink(ctx, stream, map[transport.Service]transport.Dialer{
		transport.Node:    transport.Unix(where.NodeSocket()),
		transport.Spawner: transport.Unix(where.SpawnerSocket()),
	})
}

func introduce(ctx context.Context, where paths.Paths) nodeproto.Hello {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	hello := describe()
	managed, err := startSockets(ctx, where)
	hello.EndsAtLogout, hello.NoSystemd = managed && !usermanager.Lingers(), !managed
	if err != nil {
		hello.Problem = err.Error()
		return hello
	}
	spawner := spawnerproto.NewClient(transport.Unix(where.SpawnerSocket()), "")
	defer spawner.Close()
	switch status, err := spawner.Status(ctx); {
	case transport.IsAbsent(err):
		hello.Problem = "Firefly's services do not run, and systemd cannot start them; install the packages firefly, " +
			"dbus-user-session and libpam-systemd there, or keep `firefly serve` running"
	case err != nil:
		hello.Problem = err.Error()
	default:
		hello.Version = status.Version // of what runs, which may be older than what is installed
	}
	return hello
}

// describe says what can be told of this machine without asking a service.
func describe() nodeproto.Hello {
	hello := nodeproto.Hello{Protocol: transport.Protocol, Version: buildinfo.Version, User: usermanager.UserName(), Home: os.Getenv("HOME")}
	hello.Host, _ = os.Hostname()
	_, err := exec.LookPath("tmux")
	hello.HasTmux = err == nil
	return hello
}

// startSockets reports whether systemd has the services. It leaves alone sockets that
// `firefly serve` holds.
func startSockets(ctx context.Context, where paths.Paths) (managed bool, err error) {
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return false, nil // `firefly serve` may stand in
	}
	defer manager.Close()
	if conn, err := transport.Unix(where.SpawnerSocket())(ctx); err == nil {
		_ = conn.Close()
		if !manager.Running(ctx, usermanager.SpawnerSocketUnit) {
			return false, nil
		}
	}
	for _, unit := range []string{usermanager.SpawnerSocketUnit, usermanager.NodeSocketUnit} {
		if !manager.Installed(ctx, unit) {
			return false, nil
		}
		if err := manager.Start(ctx, unit); err != nil {
			return true, err
		}
	}
	return true, nil
}
