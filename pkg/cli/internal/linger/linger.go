// Package linger warns a user whose work would end with their login session.
package linger

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

const (
	// markers is where logind keeps a file for each user whose manager outlives a logout.
	markers = "/var/lib/systemd/linger"
	// askTimeout keeps a stuck bus from delaying a command for the sake of a warning.
	askTimeout = 2 * time.Second
)

// Consequence is what happens without linger.
const Consequence = "logging out stops Firefly and interrupts its running jobs"

// Enabled reports whether the user's services outlive a logout.
func Enabled() bool {
	_, err := os.Stat(filepath.Join(markers, userName()))
	return err == nil
}

// Fix is the command that turns linger on.
func Fix() string { return "sudo loginctl enable-linger " + userName() }

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "$USER"
}

// Warn warns if systemd runs the service and will stop it at logout.
func Warn(ctx context.Context, env *command.Env) {
	if Enabled() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return
	}
	defer manager.Close()
	if manager.Running(ctx, usermanager.DaemonUnit) {
		env.Warnf("%s; to keep it running: %s", Consequence, Fix())
	}
}

// WarnAfter makes cmd call [Warn] once it has succeeded.
func WarnAfter(env *command.Env, cmd *cobra.Command) *cobra.Command {
	cmd.PostRun = func(cmd *cobra.Command, _ []string) { Warn(cmd.Context(), env) }
	return cmd
}
