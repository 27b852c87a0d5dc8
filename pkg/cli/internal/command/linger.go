package command

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// lingerTimeout keeps a stuck bus from delaying a command for the sake of a warning.
const lingerTimeout = 2 * time.Second

// LingerConsequence is what happens without linger.
const LingerConsequence = "logging out stops Firefly and interrupts its running jobs"

// LingerFix is the command that turns linger on.
func LingerFix() string { return "sudo loginctl enable-linger " + usermanager.UserName() }

// WarnOfLinger warns if systemd runs the service and will stop it at logout.
func WarnOfLinger(ctx context.Context, env *Env) {
	if env.URL != "" || usermanager.Lingers() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lingerTimeout)
	defer cancel()
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return
	}
	defer manager.Close()
	if manager.Running(ctx, usermanager.DaemonUnit) {
		env.Warnf("%s; to keep it running: %s", LingerConsequence, LingerFix())
	}
}

// WarnOfLingerAfter makes cmd call [WarnOfLinger] once it has succeeded.
func WarnOfLingerAfter(env *Env, cmd *cobra.Command) *cobra.Command {
	cmd.PostRun = func(cmd *cobra.Command, _ []string) { WarnOfLinger(cmd.Context(), env) }
	return cmd
}

// Risk is a reason for which the service may be down, and the command that removes it.
type Risk struct{ Reason, Fix string }

// Downtime says why the service on this machine may not be up when a schedule is due.
func Downtime(ctx context.Context) (reasons []Risk) {
	ctx, cancel := context.WithTimeout(ctx, lingerTimeout)
	defer cancel()
	manager, err := usermanager.Connect(ctx)
	if err == nil {
		defer manager.Close()
	}
	if err != nil || !manager.Running(ctx, usermanager.DaemonUnit) {
		return []Risk{{"systemd does not run Firefly, so schedules start only while this `firefly serve` lasts", "systemctl --user enable --now firefly"}}
	}
	if state, _ := usermanager.Property[string](ctx, manager, usermanager.DaemonUnit, "Unit", "UnitFileState"); state != "enabled" {
		reasons = append(reasons, Risk{"Firefly is not enabled, so after a reboot no schedule starts until you use it", "systemctl --user enable firefly"})
	}
	if !usermanager.Lingers() {
		reasons = append(reasons, Risk{"linger is off, so no schedule starts while you are logged out", LingerFix()})
	}
	return reasons
}
