package transport

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// NotifyReady tells systemd that start-up or a reload is complete. Like the other
// notifications, it does nothing outside systemd and `firefly serve`.
func NotifyReady(status string) { notify(daemon.SdNotifyReady + "\n" + statusLine(status)) }

// NotifyReloading tells systemd that a reload has begun. [NotifyReady] ends it.
func NotifyReloading() { notify(daemon.SdNotifyReloading) }

// NotifyStopping tells systemd that the program is shutting down.
func NotifyStopping(status string) { notify(daemon.SdNotifyStopping + "\n" + statusLine(status)) }

// Watchdog reassures systemd for as long as check passes, until ctx ends. A nil
// check always passes. It returns at once if no watchdog is set.
func Watchdog(ctx context.Context, check func(context.Context) error) error {
	timeout, err := daemon.SdWatchdogEnabled(false)
	if err != nil || timeout == 0 {
		return err
	}
	// A third of the timeout lets one check fail, or run long, without a restart.
	interval := timeout / 3
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := checkWithin(ctx, interval, check); err != nil {
			slog.WarnContext(ctx, "failed a health check", "error", err)
			continue
		}
		notify(daemon.SdNotifyWatchdog)
	}
}

func checkWithin(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	if check == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return check(ctx)
}

// statusLine keeps the text to one line, as the next would be read as a command.
func statusLine(status string) string { return "STATUS=" + strings.ReplaceAll(status, "\n", " ") }

func notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		slog.Warn("could not notify systemd", "error", err)
	}
}
