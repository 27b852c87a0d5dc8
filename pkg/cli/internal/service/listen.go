package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

const dropInHeader = `# Written by "firefly reload" from the key "listen" of Firefly's config file.
[Socket]
ListenStream=
`

// ApplyListen completes a reload with the one key that the daemon cannot apply, as
// its supervisor holds the ports. Under systemd it rewrites the HTTP socket and
// restarts the service, which agent jobs survive. It also takes a port that has
// come free.
func ApplyListen(ctx context.Context, env *command.Env, status api.Status) (restarted bool, err error) {
	where, err := paths.FromEnv()
	if err != nil {
		return false, err
	}
	cfg, err := config.Load(where.Config)
	if err != nil {
		return false, err
	}
	manager, err := usermanager.Connect(ctx)
	if err == nil {
		defer manager.Close()
	}
	if err != nil || !manager.Running(ctx, usermanager.DaemonUnit) {
		return false, nil // with no manager there is no unit to change
	}

	path := filepath.Join(filepath.Dir(filepath.Dir(where.Config)), "systemd", "user", usermanager.HTTPSocketUnit+".d", "listen.conf")
	want, err := dropIn(cfg.Listen)
	if err != nil {
		return false, err
	}
	// The file is compared, and not the unit, so that a drop-in of the user's own has the last word.
	if have, _ := os.ReadFile(path); string(have) == want && (len(status.URLs) > 0 || !canBind(ctx, cfg.Listen)) {
		return false, nil
	}
	if os.Getenv("MAINPID") != "" { // a restart would end this very process, as the unit's ExecReload
		env.Warnf("the ports stay as they are until you run `firefly reload` yourself")
		return false, nil
	}
	if err := replaceFile(path, want); err != nil {
		return false, err
	}
	env.Err.Linef("Restarting the service on its new ports. Agent jobs carry on.")
	return true, rebind(ctx, manager, cfg.Listen)
}

// dropIn returns nothing for the addresses that the unit has anyway.
func dropIn(listen []string) (string, error) {
	if slices.Equal(listen, config.Default().Listen) {
		return "", nil
	}
	var lines strings.Builder
	for _, address := range listen {
		resolved, err := net.ResolveTCPAddr("tcp", address) // systemd takes no host names
		if err != nil || resolved.Port == 0 {
			return "", api.Errorf(api.CodeInvalidConfig, "systemd cannot listen on %q; give `listen` an IP address and a fixed port", address)
		}
		fmt.Fprintf(&lines, "ListenStream=%s\n", strings.TrimPrefix(resolved.String(), ":"))
	}
	return dropInHeader + lines.String(), nil
}

func canBind(ctx context.Context, listen []string) bool {
	listeners, _ := transport.ListenTCP(ctx, listen)
	for _, listener := range listeners {
		_ = listener.Close()
	}
	return len(listeners) > 0
}

// replaceFile deletes the file if there is no content.
func replaceFile(path, content string) error {
	if content == "" {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(content))
}

func rebind(ctx context.Context, manager *usermanager.Manager, listen []string) error {
	if manager.Running(ctx, usermanager.HTTPSocketUnit) {
		if err := manager.Stop(ctx, usermanager.HTTPSocketUnit); err != nil {
			return err
		}
	}
	if err := manager.Reload(ctx); err != nil {
		return err
	}
	// The socket starts between the service's stop and its start, when the old ports are free.
	if err := manager.Restart(ctx, usermanager.DaemonUnit); err != nil {
		return err
	}
	if len(listen) > 0 && !manager.Running(ctx, usermanager.HTTPSocketUnit) {
		return fmt.Errorf("systemd could not listen on %s, so only the control socket is served; free the port or change `listen`, then run `firefly reload` again",
			strings.Join(listen, " and "))
	}
	return nil
}
