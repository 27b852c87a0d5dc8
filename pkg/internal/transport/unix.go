package transport

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Dialer opens a connection to a service. For streams, the connection must also
// have a CloseWrite method.
type Dialer func(ctx context.Context) (net.Conn, error)

// Unix returns a dialer for the socket at path. It refuses another account's listener.
func Unix(path string) Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := DialUnix(ctx, path)
		if err != nil {
			return nil, err
		}
		if err := checkPeer(conn); err != nil {
			_ = conn.Close()
			return nil, api.Errorf(api.CodeForbidden, "%s: %v; check XDG_RUNTIME_DIR and HOME", path, err)
		}
		return conn, nil
	}
}

// DialUnix connects to the socket at a path of any length, whoever listens there.
func DialUnix(ctx context.Context, path string) (net.Conn, error) {
	return withAddress(path, func(address string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", address) })
}

// IsAbsent reports whether a call failed because nothing listens on the socket.
func IsAbsent(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

// CheckVacant fails if something listens on the socket.
func CheckVacant(ctx context.Context, path string) error {
	conn, err := Unix(path)(ctx)
	if IsAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	_ = conn.Close()
	return fmt.Errorf("%s already answers, so Firefly is already running; see `firefly status`, or end it with `firefly stop`", path)
}

// ListenUnix binds a socket that only its owner can open. It replaces a dead
// socket and refuses a live one. Closing the listener leaves the file in place,
// since another process may hold a copy of the listener.
func ListenUnix(ctx context.Context, path string) (*net.UnixListener, error) {
	if err := CheckVacant(ctx, path); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := withAddress(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// ShortFolder returns a path to dir in which a socket's name fits the kernel's limit,
// which a deep state folder easily exceeds. The account's other processes can use the
// path too, until release is called.
func ShortFolder(dir, name string) (short string, release func(), _ error) {
	if len(filepath.Join(dir, name)) < len(unix.RawSockaddrUnix{}.Path) {
		return dir, func() {}, nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return "", nil, &net.OpError{Op: "dial", Net: "unix", Err: err}
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), folder.Fd()), func() { _ = folder.Close() }, nil
}

func withAddress[T any](path string, use func(address string) (T, error)) (none T, _ error) {
	dir, release, err := ShortFolder(filepath.Split(path))
	if err != nil {
		return none, err
	}
	defer release()
	return use(filepath.Join(dir, filepath.Base(path)))
}

// Peer returns the credentials of the other end of a Unix connection. On the
// dialing side they are those of the process that created the listener.
func Peer(conn net.Conn) (*unix.Ucred, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, fmt.Errorf("a %s connection carries no credentials", conn.LocalAddr().Network())
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	return peer, errors.Join(controlErr, err)
}

func checkPeer(conn net.Conn) error {
	peer, err := Peer(conn)
	if err != nil {
		return err
	}
	if int(peer.Uid) != os.Geteuid() {
		return fmt.Errorf("the other end belongs to uid %d, not to uid %d", peer.Uid, os.Geteuid())
	}
	return nil
}

// SameUser returns a listener that drops connections from other accounts.
func SameUser(listener net.Listener) net.Listener { return sameUserListener{listener} }

type sameUserListener struct{ net.Listener }

func (l sameUserListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if err = checkPeer(conn); err == nil {
			return conn, nil
		}
		slog.Warn("refused a connection", "socket", l.Addr().String(), "error", err)
		_ = conn.Close()
	}
}
