package transport_test

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

func TestWatchdogIsFedOnlyByACheckThatPasses(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "n")
	manager, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	t.Setenv("NOTIFY_SOCKET", socket)
	t.Setenv("WATCHDOG_USEC", "3000")

	ctx, stop := context.WithCancel(t.Context())
	outcomes := []error{errors.New("stuck"), nil, errors.New("stuck")}
	err = transport.Watchdog(ctx, func(context.Context) error {
		if len(outcomes) == 0 {
			stop()
			return ctx.Err()
		}
		outcome := outcomes[0]
		outcomes = outcomes[1:]
		return outcome
	})
	if err != nil {
		t.Fatal(err)
	}
	transport.NotifyReady("one\nSTOPPING=1")

	for _, want := range []string{"WATCHDOG=1", "READY=1\nSTATUS=one STOPPING=1"} {
		heard := make([]byte, 100)
		if n, _, err := manager.ReadFrom(heard); string(heard[:n]) != want {
			t.Fatalf("systemd heard %q (%v), want %q", heard[:n], err, want)
		}
	}
}
