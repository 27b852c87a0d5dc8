package service

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// FindOrStart returns once the daemon answers with the right identity and protocol.
// If none runs, it starts systemd's socket where that is installed, and otherwise a
// detached "firefly serve --exit-when-idle".
func FindOrStart(ctx context.Context, where paths.Paths) error {
	ctx, cancel := context.WithTimeoutCause(ctx, changeTimeout, fmt.Errorf("the service has not answered after %s; see `firefly doctor`", changeTimeout))
	defer cancel()
	if found, err := find(ctx, where); found || err != nil {
		return err
	}
	if err := where.Create(); err != nil {
		return err
	}
	lock := flock.New(where.StartLock())
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return err
	}
	defer lock.Close()
	if found, err := find(ctx, where); found || err != nil {
		return err
	}
	if manager, err := usermanager.Connect(ctx); err == nil {
		defer manager.Close()
		if manager.Installed(ctx, usermanager.ControlSocketUnit) {
			if err := manager.Start(ctx, usermanager.ControlSocketUnit); err != nil {
				return err
			}
			return awaitDaemon(ctx, where)
		}
	}
	return startDetached(ctx, where)
}

// find tells a daemon that is absent from one that is starting or stopping, for which it waits.
func find(ctx context.Context, where paths.Paths) (found bool, err error) {
	for {
		err := ping(ctx, where)
		switch {
		case transport.IsAbsent(err):
			return false, nil
		case ctx.Err() != nil:
			return false, context.Cause(ctx)
		case !api.HasCode(err, api.CodeUnavailable):
			return err == nil, err
		}
		if err := pause(ctx); err != nil {
			return false, err
		}
	}
}

func startDetached(ctx context.Context, where paths.Paths) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(where.ServeLog(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	serve := &exec.Cmd{
		Path:        self,
		Args:        []string{self, "serve", "--" + exitWhenIdleFlag},
		Dir:         "/",
		Stdout:      log,
		Stderr:      log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	transport.WithholdDescriptors()
	if err := serve.Start(); err != nil {
		return err
	}
	alive, exited := context.WithCancel(ctx)
	defer exited()
	// Nothing waits for this goroutine, since the service is meant to outlive the process.
	go func() {
		_ = serve.Wait()
		exited()
	}()
	if err := awaitDaemon(alive, where); err == nil || alive.Err() == nil {
		return err
	}
	// It may have given way to a service that was started by hand at the same moment.
	if found, err := find(ctx, where); found || err != nil {
		return err
	}
	complaint, _ := os.ReadFile(where.ServeLog())
	return fmt.Errorf("the service did not start: %s", strings.TrimSpace(string(complaint)))
}
