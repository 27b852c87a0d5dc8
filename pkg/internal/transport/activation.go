package transport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"syscall"

	"github.com/coreos/go-systemd/v22/activation"
	"golang.org/x/sys/unix"
)

// The names under which systemd and `firefly serve` pass listeners.
const (
	ControlListener = "control"
	HTTPListener    = "http"
	SpawnerListener = "spawner"
	NodeListener    = "node"
)

// Listeners are the sockets that a program's supervisor passed to it.
type Listeners struct{ passed map[string][]net.Listener }

// Inherit takes the listeners named in LISTEN_FDS. Call it once, before starting
// any other process.
func Inherit() (Listeners, error) {
	passed, err := activation.ListenersWithNames()
	return Listeners{passed}, err
}

// WithholdDescriptors keeps whatever this process's parent left open, such as a lock
// or a pipe, from the long-lived processes that it starts.
func WithholdDescriptors() {
	const afterStdio = 3
	_ = unix.CloseRange(afterStdio, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // absent before Linux 5.11
}

// Supervised reports whether systemd or `firefly serve` holds the sockets.
func (l Listeners) Supervised() bool { return len(l.passed) > 0 }

// Unix returns the named listener, or binds path if none was passed. Either way
// it accepts only the owner's connections.
func (l Listeners) Unix(ctx context.Context, name, path string) (net.Listener, error) {
	if passed := l.passed[name]; len(passed) > 0 {
		return SameUser(passed[0]), nil
	}
	listener, err := ListenUnix(ctx, path)
	if err != nil {
		return nil, err
	}
	return SameUser(listener), nil
}

// HTTP returns the TCP listeners. A supervised program gets those that were
// passed, which are none if the port was taken; otherwise it binds the addresses.
func (l Listeners) HTTP(ctx context.Context, addresses []string) ([]net.Listener, error) {
	if l.Supervised() {
		return l.passed[HTTPListener], nil
	}
	return ListenTCP(ctx, addresses)
}

// ListenTCP binds all of the addresses, or none.
func ListenTCP(ctx context.Context, addresses []string) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, address := range addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			for _, bound := range listeners {
				_ = bound.Close()
			}
			if errors.Is(err, syscall.EADDRINUSE) {
				return nil, fmt.Errorf("%w; stop the program that holds it, or choose another address with --listen or the config key `listen`", err)
			}
			return nil, fmt.Errorf("%w; give --listen or the config key `listen` an address of this machine, such as 127.0.0.1:8766", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}
