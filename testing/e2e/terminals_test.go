package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/creack/pty"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// deskScript runs each line that is typed, and shows none of them.
const deskScript = `stty -echo; echo ready; while read -r line; do eval "$line"; done`

// startDesk returns a suite with one agent, named "desk".
func startDesk(t *testing.T) *suite.Suite {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
	argv, _ := json.Marshal([]string{"/bin/sh", "-c", deskScript})
	s.Run(t, "bus", "run", "create", "run")
	s.Run(t, "agent", "profile", "add", "--name", "desk", "--adapter", "generic", "--workspace", s.Home.Dir, "--argv-json", string(argv))
	s.Run(t, "agent", "launch", "desk", "--run", "run", "--yes")
	awaitDesk(t, s, "ready")
	return s
}

func awaitDesk(t *testing.T, s *suite.Suite, text string) (terminal api.Terminal) {
	t.Helper()
	suite.Eventually(t, "the screen to show "+text, func() bool {
		terminal, _ = s.Client.Terminal(t.Context(), "desk")
		return strings.Contains(terminal.Screen, text)
	})
	return terminal
}

// window is a terminal emulator's side of firefly agent attach.
type window struct {
	*os.File
	exit  chan error
	mu    sync.Mutex
	shown bytes.Buffer
}

func openWindow(t *testing.T, s *suite.Suite, columns, rows uint16) *window {
	return runInWindow(t, s.Command(t.Context(), "agent", "attach", "desk"), columns, rows)
}

func runInWindow(t *testing.T, cmd *exec.Cmd, columns, rows uint16) *window {
	cmd.Env = append(cmd.Env, "TERM=xterm")
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	w := &window{File: file, exit: make(chan error, 1)}
	go func() {
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.shown.Write(p)
		}), file)
		w.exit <- cmd.Wait()
	}()
	return w
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// await waits for the text, and forgets what was shown up to it.
func (w *window) await(t *testing.T, text string) {
	t.Helper()
	defer func() {
		if w.mu.Lock(); t.Failed() {
			t.Logf("the window shows %.2000q", w.shown.String())
		}
		w.mu.Unlock()
	}()
	suite.Eventually(t, "the window to show "+text, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		at := strings.Index(w.shown.String(), text)
		if at >= 0 {
			w.shown.Next(at + len(text))
		}
		return at >= 0
	})
}

func TestAttachTypesResizesOutlastsRestartsAndDetaches(t *testing.T) {
	s := startDesk(t)
	if piped := s.Try(t, "agent", "attach", "desk"); piped.Code != 2 || !strings.Contains(piped.Stderr, "needs a terminal") {
		t.Errorf("attaching a pipe gave %+v", piped)
	}
	w := openWindow(t, s, 100, 30)
	w.await(t, "ready")
	_, _ = w.WriteString("stty size # my-unechoed-password\r")
	w.await(t, "30 100")
	_ = pty.Setsize(w.File, &pty.Winsize{Cols: 90, Rows: 25})
	_, _ = w.WriteString(`until [ "$(stty size)" = "25 90" ]; do sleep 0.05; done; echo resized` + "\r")
	w.await(t, "resized")
	_, _ = w.WriteString(`printf '\033]52;c;Y29weQ==\a'` + "\r")
	w.await(t, ";Y29weQ==\a")

	for _, part := range []suite.Part{suite.Spawner, suite.Daemon} {
		s.Kill(t, part)
		w.await(t, "attaching again")
		w.await(t, "resized")
	}
	_, _ = w.WriteString("\x02d")
	if err := <-w.exit; err != nil {
		t.Errorf("detaching ended with %v", err)
	}

	w = openWindow(t, s, 80, 24)
	w.await(t, "resized")
	_, _ = w.WriteString("echo goodbye; exit\r")
	if err := <-w.exit; err != nil {
		t.Errorf("the agent's exit ended the viewer with %v", err)
	}
	suite.Eventually(t, "the exit to be recorded", func() bool { return awaitDesk(t, s, "goodbye").State == api.AgentExited })
	w = openWindow(t, s, 80, 24)
	w.await(t, "has ended")

	if trail := s.Run(t, "audit", "export"); !strings.Contains(trail, "terminal.attach") {
		t.Errorf("no attach is audited:\n%s", trail)
	}
	_ = filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("my-unechoed-password")) {
				t.Errorf("%s holds keys that were typed", path)
			}
		}
		return nil
	})
}

// tile is a browser's side of the WebSocket.
type tile struct {
	*websocket.Conn
	t   *testing.T
	ctx context.Context
}

func deskTicket(t *testing.T, s *suite.Suite, token string) string {
	t.Helper()
	var ticket api.TerminalTicket
	reply := s.Do(t, http.MethodPost, "/v1/bridge/terminals/desk/tickets", token, nil)
	if json.Unmarshal([]byte(reply.Body), &ticket) != nil || reply.Status != http.StatusCreated {
		t.Fatalf("asking for a ticket gave %+v", reply)
	}
	return ticket.Ticket
}

func openTile(t *testing.T, s *suite.Suite, ticket string) tile {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, s.URL+api.TerminalSocketPath, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {s.URL}}}) //nolint:bodyclose // Dial owns it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	_ = wsjson.Write(ctx, conn, api.TerminalControl{Ticket: ticket, Columns: 200, Rows: 50})
	return tile{conn, t, ctx}
}

func (v tile) receive() string {
	v.t.Helper()
	_, output, err := v.Read(v.ctx)
	if err != nil {
		v.t.Fatal(err)
	}
	return string(output)
}

// expectClose reads to the end, and returns how many bytes came first.
func (v tile) expectClose(status websocket.StatusCode, reason string) (received int) {
	v.t.Helper()
	for {
		_, output, err := v.Read(v.ctx)
		if received += len(output); err == nil {
			continue
		}
		if websocket.CloseStatus(err) != status || !strings.Contains(err.Error(), reason) {
			v.t.Errorf("the socket ended with %v, want %v and %q", err, status, reason)
		}
		return received
	}
}

func TestTerminalSocketAdmitsOnlyAFreshTicketOfALivingToken(t *testing.T) {
	s := startDesk(t)
	others := s.Token(t, api.ScopeAgentsRead, api.ScopeAgentsExecute, api.ScopeAgentsStop, api.ScopeBusSend)
	if s.Do(t, http.MethodPost, "/v1/bridge/terminals/desk/tickets", others, nil).Status != http.StatusForbidden ||
		s.Do(t, http.MethodGet, "/v1/bridge/terminals/desk", others, nil).Status != http.StatusForbidden {
		t.Error("a token without terminals:execute got a ticket or the screen")
	}
	for _, stranger := range []*websocket.DialOptions{
		{Host: "other.example"},
		{HTTPHeader: http.Header{"Origin": {"http://localhost.other.example"}}},
	} {
		_, response, err := websocket.Dial(t.Context(), s.URL+api.TerminalSocketPath, stranger) //nolint:bodyclose // Dial owns it
		if err == nil || response.StatusCode != http.StatusForbidden {
			t.Errorf("%+v was answered with %v", stranger, err)
		}
	}

	token := s.Run(t, "token", "create", "viewer", "--scope", "terminals:execute")
	openTile(t, s, token).expectClose(websocket.StatusPolicyViolation, "ticket")
	ticket, unused := deskTicket(t, s, token), deskTicket(t, s, token)
	viewer := openTile(t, s, ticket)
	viewer.receive()
	openTile(t, s, ticket).expectClose(websocket.StatusPolicyViolation, "used")
	if viewers := awaitDesk(t, s, "ready").Viewers; viewers != 1 {
		t.Errorf("%d viewers are counted", viewers)
	}

	s.Run(t, "token", "revoke", "viewer")
	viewer.expectClose(websocket.StatusPolicyViolation, "revoked")
	if shown := openTile(t, s, unused).expectClose(websocket.StatusPolicyViolation, "revoked"); shown > 0 {
		t.Errorf("the ticket of a revoked token was shown %d bytes", shown)
	}
	suite.Eventually(t, "the agent to run on, unwatched", func() bool {
		terminal := awaitDesk(t, s, "ready")
		return terminal.Viewers == 0 && terminal.State == api.AgentRunning
	})
}

func TestTerminalOutputWaitsForAcknowledgments(t *testing.T) {
	s := startDesk(t)
	token := s.Token(t, api.ScopeTerminalsExecute)
	viewer := openTile(t, s, deskTicket(t, s, token))
	received := len(viewer.receive())
	_ = viewer.Write(t.Context(), websocket.MessageBinary,
		[]byte("until [ -e enough ]; do head -c 3000 /dev/urandom | base64 -w0; sleep 0.01; done; seq 3000; echo; echo finished\r"))
	for received < api.TerminalWindow {
		received += len(viewer.receive())
	}
	// The agent goes on while the viewer is behind.
	if err := os.WriteFile(filepath.Join(s.Home.Dir, "enough"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	awaitDesk(t, s, "finished")

	_ = wsjson.Write(t.Context(), viewer.Conn, api.TerminalControl{Ack: 10})
	for received < api.TerminalWindow+10 {
		received += len(viewer.receive())
	}
	s.Stop(t)
	if received += viewer.expectClose(websocket.StatusServiceRestart, "stopping"); received != api.TerminalWindow+10 {
		t.Errorf("%d bytes came, with 10 acknowledged", received)
	}
	s.Run(t, "stop", "--all")
	s.Serve(t)
	suite.Eventually(t, "the agent to be stopped", func() bool { return awaitDesk(t, s, "finished").State == api.AgentStopped })
}
