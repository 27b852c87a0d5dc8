// Package linger warns a user whose work would end with their login session.
package linger

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// askTimeout keeps a stuck bus from delaying a command for the sake of a warning.
const askTimeout = 2 * time.Second

// Consequence is what happens without linger.
const Consequence = "logging out stops Firefly and interrupts its running jobs"

// Fix is the command that turns linger on.
func Fix() string { return "sudo loginctl enable-linger " + usermanager.UserName() }

// Warn warns if systemd runs the service and will stop it at logout.
func Warn(ctx context.Context, env *command.Env) {
	if usermanager.Lingers() {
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
