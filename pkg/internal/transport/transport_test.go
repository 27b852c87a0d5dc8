package transport_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/testing/assert"
)

const (
	greet transport.Method[string, string] = "/v1/greet"
	echo  transport.Stream[string]         = "/v1/echo"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type server struct {
	path   string
	client *transport.Client
	// stop begins the shutdown, and done is closed when it is complete.
	stop context.CancelFunc
	done chan struct{}
}

func serve(t *testing.T, handler http.Handler, grace time.Duration, wrap ...func(net.Listener) net.Listener) server {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	s := server{path: filepath.Join(t.TempDir(), "s.sock"), stop: stop, done: make(chan struct{})}
	listener, err := transport.Listeners{}.Unix(ctx, transport.NodeListener, s.path)
	assert.NoError(t, err)
	for _, wrap := range wrap {
		listener = wrap(listener)
	}
	go func() {
		defer close(s.done)
		if err := transport.Serve(ctx, handler, grace, listener); err != nil {
			t.Error(err)
		}
	}()
	s.client = transport.NewClient(transport.Node, transport.Unix(s.path))
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		<-s.done
	})
	return s
}

func greeter(service transport.Service, serve func(context.Context, string) (string, error)) http.Handler {
	mux := http.NewServeMux()
	greet.Handle(mux, serve)
	return transport.Identify(service, mux)
}

func hello(_ context.Context, name string) (string, error) { return "hello " + name, nil }

func TestErrorsSurviveTheWire(t *testing.T) {
	want := api.Errorf(api.CodeQuotaExceeded, "wait").WithParam("model")
	want.RetryAt = time.Unix(2_000_000_000, 0).UTC()
	s := serve(t, greeter(transport.Node, func(context.Context, string) (string, error) {
		return "", errors.Join(io.EOF, want)
	}), 0)
	_, err := greet.Call(t.Context(), s.client, "")
	if diff := cmp.Diff(want, api.AsError(err)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheRightServiceIsAccepted(t *testing.T) {
	forbidden := func(context.Context, string) (string, error) { panic("the wrong service ran the call") }
	for name, handler := range map[string]http.Handler{
		"another service": greeter(transport.Spawner, forbidden),
		"another program": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `"hello"`) }),
		"another protocol": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Firefly-Service", string(transport.Node))
			w.Header().Set("Firefly-Protocol", "0")
		}),
		"an older version": transport.Identify(transport.Node, http.NewServeMux()),
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, handler, 0)
			_, callErr := greet.Call(t.Context(), s.client, "")
			_, streamErr := echo.Open(t.Context(), s.client, "")
			if !api.HasCode(callErr, api.CodeProtocolMismatch) || !api.HasCode(streamErr, api.CodeProtocolMismatch) {
				t.Errorf("call: %v; stream: %v", callErr, streamErr)
			}
		})
	}
}

func TestStreamCarriesBytesBothWaysAndHalfCloses(t *testing.T) {
	mux := http.NewServeMux()
	echo.Handle(mux, func(ctx context.Context, greeting string, upgrade transport.Upgrade) error {
		conn, err := upgrade()
		if err != nil {
			return err
		}
		_, _ = io.WriteString(conn, greeting)
		heard, _ := io.ReadAll(conn)
		if ctx.Err() == nil {
			_, err = conn.Write(heard)
		}
		return err
	})
	conn, err := echo.Open(t.Context(), serve(t, transport.Identify(transport.Node, mux), 0).client, "first ")
	assert.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "\x00\r\n\r\n")
	assert.NoError(t, errors.Join(err, conn.CloseWrite()))
	if got, err := io.ReadAll(conn); string(got) != "first \x00\r\n\r\n" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestLiveSocketIsRefusedAndADeadOneReplaced(t *testing.T) {
	s := serve(t, greeter(transport.Node, hello), 0)
	if _, err := transport.ListenUnix(t.Context(), s.path); err == nil || !strings.Contains(err.Error(), "already") {
		t.Fatalf("binding over a live socket gave %v", err)
	}
	s.stop()
	<-s.done
	if _, err := greet.Call(t.Context(), s.client, ""); !transport.IsAbsent(err) || !api.HasCode(err, api.CodeUnavailable) {
		t.Errorf("calling a dead socket gave %v", err)
	}
	listener, err := transport.ListenUnix(t.Context(), s.path)
	assert.NoError(t, err)
	defer listener.Close()
	if info, err := os.Stat(s.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("stat = %v, %v", info, err)
	}
}

// watchedListener reports when it has accepted a connection, and when it has been closed.
type watchedListener struct {
	net.Listener
	events chan string
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.events <- map[bool]string{true: "accepted", false: "closed"}[err == nil]
	return conn, err
}

func TestShutdownAnswersAConnectionThatWasAlreadyAccepted(t *testing.T) {
	events := make(chan string, 2)
	s := serve(t, greeter(transport.Node, hello), time.Minute, func(l net.Listener) net.Listener { return watchedListener{l, events} })
	late := transport.NewClient(transport.Node, func(ctx context.Context) (net.Conn, error) {
		conn, err := transport.Unix(s.path)(ctx)
		<-events
		s.stop()
		<-events
		return conn, err
	})
	defer late.CloseIdleConnections()
	if got, err := greet.Call(t.Context(), late, "latecomer"); got != "hello latecomer" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCallThatOutlastsTheGracePeriodIsToldToTryAgain(t *testing.T) {
	stops := make(chan context.CancelFunc, 1)
	s := serve(t, greeter(transport.Node, func(ctx context.Context, _ string) (string, error) {
		(<-stops)()
		<-ctx.Done()
		return "", ctx.Err()
	}), time.Millisecond)
	stops <- s.stop
	if _, err := greet.Call(t.Context(), s.client, ""); !api.HasCode(err, api.CodeUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestTakenPortReleasesTheOthersAndNamesTheKey(t *testing.T) {
	taken, err := transport.ListenTCP(t.Context(), []string{"127.0.0.1:0"})
	assert.NoError(t, err)
	defer taken[0].Close()
	listeners, err := transport.ListenTCP(t.Context(), []string{"127.0.0.1:0", taken[0].Addr().String()})
	if len(listeners) > 0 || err == nil || !strings.Contains(err.Error(), "`listen`") {
		t.Errorf("got %v, %v", listeners, err)
	}
}

func TestWaitingClientsHearWhyTheServiceDidNotStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.sock")
	owner, err := transport.ListenUnix(t.Context(), path)
	assert.NoError(t, err)
	ports, err := transport.ListenTCP(t.Context(), []string{"127.0.0.1:0"})
	assert.NoError(t, err)
	var waiting []net.Conn
	for _, address := range []net.Addr{owner.Addr(), ports[0].Addr()} {
		conn, err := net.Dial(address.Network(), address.String())
		assert.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "GET /healthz HTTP/1.0\r\n\r\n")
		assert.NoError(t, err)
		waiting = append(waiting, conn)
	}
	assert.NoError(t, transport.Excuse(t.Context(), transport.Daemon, errors.New("private cause"), owner, ports[0]))
	for i, conn := range waiting {
		answer, err := io.ReadAll(conn)
		assert.NoError(t, err)
		if text := string(answer); !strings.Contains(text, "could not start") || strings.Contains(text, "private cause") != (i == 0) {
			t.Errorf("client %d heard %s", i, text)
		}
	}
}

func TestStalledCallersAreBoundedInNumber(t *testing.T) {
	const limit = 4096
	s := serve(t, greeter(transport.Spawner, hello), 0)
	var last net.Conn
	for range limit + 1 {
		conn, err := net.Dial("unix", s.path)
		for errors.Is(err, syscall.EAGAIN) { // the backlog is full for a moment
			conn, err = net.Dial("unix", s.path)
		}
		assert.NoError(t, err)
		defer conn.Close()
		last = conn
	}
	// Any other connection is kept for as long as its header may take.
	assert.NoError(t, last.SetReadDeadline(time.Now().Add(25*time.Second)))
	if _, err := last.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the connection past the limit gave %v, want it closed", err)
	}
}

func TestFullDiskIsAnOutage(t *testing.T) {
	s := serve(t, greeter(transport.Node, func(context.Context, string) (string, error) {
		return "", os.WriteFile("/dev/full", []byte("x"), 0)
	}), 0)
	if _, err := greet.Call(t.Context(), s.client, ""); !api.HasCode(err, api.CodeUnavailable) || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("got %v", err)
	}
}
