// Package paths decides where Firefly keeps its files. All four programs derive
// them from the same environment, so they find each other with no configuration.
package paths

import (
	"fmt"
	"os"
	"path/filepath"
)

// Paths locates one user's Firefly.
type Paths struct {
	// Config is the optional config file.
	Config string
	// State holds whatever outlives a reboot.
	State string
	// Runtime holds the sockets.
	Runtime string
}

// FromEnv follows the XDG base directory specification.
func FromEnv() (Paths, error) {
	config, err := baseDir("XDG_CONFIG_HOME", ".config")
	if err != nil {
		return Paths{}, err
	}
	state, err := baseDir("XDG_STATE_HOME", ".local/state")
	if err != nil {
		return Paths{}, err
	}
	p := Paths{Config: filepath.Join(config, "config.toml"), State: state, Runtime: state}
	if dir := SessionDir(); dir != "" {
		p.Runtime = filepath.Join(dir, "firefly")
	}
	return p, nil
}

// baseDir ignores a relative value, as the specification requires.
func baseDir(variable, underHome string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "firefly"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("set HOME or %s: %w", variable, err)
	}
	return filepath.Join(home, underHome, "firefly"), nil
}

// Create makes the state and runtime folders, and closes them to other accounts.
func (p Paths) Create() error {
	for _, dir := range []string{p.State, p.Runtime} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := os.Chmod(dir, 0o700); err != nil { //nolint:gosec // a folder needs its search bit
			return err
		}
	}
	return nil
}

// Database is the daemon's SQLite file.
func (p Paths) Database() string { return filepath.Join(p.State, "firefly.db") }

// OwnerLock is the file whose lock makes a daemon the only owner of the state.
func (p Paths) OwnerLock() string { return filepath.Join(p.State, "firefly.lock") }

// ControlSocket is where the daemon serves its owner.
func (p Paths) ControlSocket() string { return filepath.Join(p.Runtime, "control.sock") }

// SpawnerSocket is where firefly-spawner listens.
func (p Paths) SpawnerSocket() string { return filepath.Join(p.Runtime, "spawner.sock") }

// NodeSocket is where firefly-node listens.
func (p Paths) NodeSocket() string { return filepath.Join(p.Runtime, "node.sock") }

// Spools holds the output of agent jobs until the daemon has stored it.
func (p Paths) Spools() string { return filepath.Join(p.State, "spools") }

// Terminals holds each agent's tmux socket and last screen.
func (p Paths) Terminals() string { return filepath.Join(p.State, "terminals") }

// LentFiles holds a link to each file that the spawner keeps in memory for a worker.
func (p Paths) LentFiles() string { return filepath.Join(p.Runtime, "lent") }

// ServeLock is the file whose lock the running `firefly serve` holds.
func (p Paths) ServeLock() string { return filepath.Join(p.Runtime, "serve.lock") }

// StartLock is held while the service is being started on demand.
func (p Paths) StartLock() string { return filepath.Join(p.Runtime, "start.lock") }

// ServeLog takes the output of a `firefly serve` that was started in the background.
func (p Paths) ServeLog() string { return filepath.Join(p.State, "serve.log") }

// WebhookSecret signs the webhooks for which the config has no secret.
func (p Paths) WebhookSecret() string { return filepath.Join(p.State, "webhook.secret") }

// JournalCursor is where the daemon notes how much of the audit trail it has mirrored.
func (p Paths) JournalCursor() string { return filepath.Join(p.State, "journal.cursor") }
