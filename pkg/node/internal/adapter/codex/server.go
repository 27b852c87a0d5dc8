package codex

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	// maxMessage bounds a WebSocket message, which may hold a thread's history or an image.
	maxMessage   = 128 << 20
	startTimeout = time.Minute
	dialPause    = 20 * time.Millisecond
	stopGrace    = 2 * time.Second
)

// server is an app-server on a private socket.
type server struct {
	socket string
	end    context.CancelFunc
	ended  chan struct{}
}

func startServer(ctx context.Context, argv []string, socket string) (*server, error) {
	ctx, end := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, argv[0], slices.Concat(argv[1:], []string{"app-server", "--listen", "unix://" + socket})...)
	// In a session of its own, it is out of reach of the terminal's keys.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopGrace
	if err := cmd.Start(); err != nil {
		end()
		return nil, err
	}
	s := &server{socket: socket, end: end, ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		_ = cmd.Wait() // Its clients find out, and say what they were doing.
	}()
	return s, nil
}

// dial waits for the socket, of whose readiness the server gives no sign.
func (s *server) dial(ctx context.Context) (*websocket.Conn, error) {
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", s.socket)
	}}}
	for {
		conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // The connection owns it.
		if err == nil {
			conn.SetReadLimit(maxMessage)
			return conn, nil
		}
		select {
		case <-time.After(dialPause):
		case <-s.ended:
			return nil, errors.New("it exited; the profile's arguments must suit `codex app-server` too")
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (s *server) stop() {
	s.end()
	<-s.ended
}

// objects carries one JSON object in each WebSocket message.
type objects struct{ conn *websocket.Conn }

func (o objects) ReadObject(v any) error { return wsjson.Read(context.Background(), o.conn, v) }

func (o objects) WriteObject(v any) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	return wsjson.Write(ctx, o.conn, v)
}

func (o objects) Close() error { return o.conn.CloseNow() }
