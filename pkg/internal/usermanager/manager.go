// Package usermanager talks to the systemd user manager. It uses only the bus in
// $XDG_RUNTIME_DIR, where Firefly's sockets also are, so a Firefly that was given
// a runtime folder of its own never touches the session's units.
package usermanager

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// Firefly's units. All but the pool, which is transient, are in the systemd folder of the source.
const (
	DaemonUnit        = "firefly.service"
	ControlSocketUnit = "firefly.socket"
	HTTPSocketUnit    = "firefly-http.socket"
	SpawnerUnit       = "firefly-spawner.service"
	SpawnerSocketUnit = "firefly-spawner.socket"
	NodeUnit          = "firefly-node.service"
	NodeSocketUnit    = "firefly-node.socket"
	PoolUnit          = "firefly-pool.service"
)

// Manager is a connection to the user manager. Its jobs return once they are done.
type Manager struct{ conn *systemd.Conn }

// BusAddress returns the address of the bus in $XDG_RUNTIME_DIR, or nothing if that is not set.
func BusAddress() string {
	dir := paths.SessionDir()
	if dir == "" {
		return ""
	}
	return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus"))
}

// Connect fails where there is no user manager. The connection ends with ctx.
func Connect(ctx context.Context) (*Manager, error) {
	address := BusAddress()
	if address == "" {
		return nil, errors.New("there is no systemd user manager here: XDG_RUNTIME_DIR is not set")
	}
	conn, err := systemd.NewConnection(func() (*dbus.Conn, error) { return dbus.Connect(address, dbus.WithContext(ctx)) })
	if err != nil {
		return nil, fmt.Errorf("there is no systemd user manager here, or the package dbus-user-session is missing: %w", err)
	}
	return &Manager{conn}, nil
}

// Close ends the connection.
func (m *Manager) Close() { m.conn.Close() }

// Start starts a unit.
func (m *Manager) Start(ctx context.Context, unit string) error {
	return await(ctx, unit, func(done chan<- string) (int, error) {
		return m.conn.StartUnitContext(ctx, unit, "replace", done)
	})
}

// StartTransient defines a unit and starts it.
func (m *Manager) StartTransient(ctx context.Context, unit string, properties ...systemd.Property) error {
	return await(ctx, unit, func(done chan<- string) (int, error) {
		return m.conn.StartTransientUnitContext(ctx, unit, "fail", properties, done)
	})
}

// Stop stops a unit.
func (m *Manager) Stop(ctx context.Context, unit string) error {
	return await(ctx, unit, func(done chan<- string) (int, error) {
		return m.conn.StopUnitContext(ctx, unit, "replace", done)
	})
}

// Restart stops a unit if it is running, and starts it.
func (m *Manager) Restart(ctx context.Context, unit string) error {
	return await(ctx, unit, func(done chan<- string) (int, error) {
		return m.conn.RestartUnitContext(ctx, unit, "replace", done)
	})
}

// Reload makes the manager read the unit files again.
func (m *Manager) Reload(ctx context.Context) error { return m.conn.ReloadContext(ctx) }

// Installed reports whether the manager has a usable file for the unit.
func (m *Manager) Installed(ctx context.Context, unit string) bool {
	state, err := Property[string](ctx, m, unit, "Unit", "LoadState")
	return err == nil && state == "loaded"
}

// Running reports whether the unit is active, or on its way in or out.
func (m *Manager) Running(ctx context.Context, unit string) bool {
	state, err := Property[string](ctx, m, unit, "Unit", "ActiveState")
	return err == nil && state != "inactive" && state != "failed"
}

// Property reads a unit's property from one of its interfaces, such as "Unit" or "Socket".
func Property[T any](ctx context.Context, m *Manager, unit, kind, name string) (T, error) {
	var value T
	property, err := m.conn.GetUnitTypePropertyContext(ctx, unit, kind, name)
	if err == nil {
		err = property.Value.Store(&value)
	}
	if err != nil {
		return value, fmt.Errorf("read %s of %s: %w", name, unit, err)
	}
	return value, nil
}

func await(ctx context.Context, unit string, enqueue func(done chan<- string) (int, error)) error {
	done := make(chan string, 1)
	if _, err := enqueue(done); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("systemd reports %q for %s; see `journalctl --user -u %[2]s`", result, unit)
		}
		return nil
	}
}
