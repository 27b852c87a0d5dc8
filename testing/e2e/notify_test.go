package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/godbus/dbus/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// webhook is a receiver that checks signatures, and can be down.
type webhook struct {
	*httptest.Server
	mu      sync.Mutex
	down    bool
	refused map[string]bool
	taken   []api.Notification
}

func startWebhook(t *testing.T, secret func() string) *webhook {
	t.Helper()
	w := &webhook{refused: map[string]bool{}}
	w.Server = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var notification api.Notification
		body, _ := io.ReadAll(r.Body)
		verifier, err := standardwebhooks.NewWebhook(secret())
		if err == nil {
			err = errors.Join(verifier.Verify(body, r.Header), json.Unmarshal(body, &notification))
		}
		if r.Context().Err() == nil && (err != nil || r.Header.Get("Webhook-Id") != notification.ID) {
			t.Errorf("the webhook got %s under %s: %v", body, r.Header.Get("Webhook-Id"), err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.down {
			w.refused[notification.ID] = true
			reply.WriteHeader(http.StatusServiceUnavailable)
		} else if !slices.Contains(w.taken, notification) { // one may come twice
			w.taken = append(w.taken, notification)
		}
	}))
	t.Cleanup(w.Close)
	return w
}

func (w *webhook) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	suite.Eventually(t, what, func() bool { w.mu.Lock(); defer w.mu.Unlock(); return holds() })
}

func TestAReceiverThatIsDownThroughARestartGetsEveryEvent(t *testing.T) {
	t.Parallel()
	var state atomic.Value
	hook := startWebhook(t, func() string {
		secret, _ := os.ReadFile(filepath.Join(state.Load().(string), "webhook.secret"))
		return strings.TrimSpace(string(secret))
	})
	hook.down = true
	log, stuck := filepath.Join(t.TempDir(), "log"), newBarrier(t)
	s := suite.Start(t, asking(scripted.Codex, fmt.Sprintf(`
[[notify]]
command = ["sh", "-c", %q]
[[notify]]
url = "%s/hooks/a-secret-path"
[[notify]]
command = ["tee", "-a", %q]
events = ["Job.Succeeded", "*.approval"]
content = true
`, stuck.command(), hook.URL, log)))
	state.Store(s.StateDir())

	submit := func(name string, script *scripted.Script, args ...string) agentJob {
		return submitAgent(t, s, append(args, "--scratch", "--name", name, "PRIVATE prompt "+script.Marker)...)
	}
	s.Ask(t, s.Token(t), "codex", "Inference is no news")
	submit("good", s.Model.Script(scripted.Text("PRIVATE answer"))).settles(api.JobSucceeded)
	submit("bad", s.Model.Script(scripted.Text("done")), "--check", "false", "--repairs", "0").settles(api.JobFailed)
	asker := submit("asker", s.Model.Script(scripted.Escalate("echo PRIVATE > "+outsideSandbox(t))))
	asker.asks("")
	asker.run("cancel")
	asker.settles(api.JobCanceled)
	// The first receiver hangs all this while, and holds up neither the jobs nor the other receivers.
	stuck.reached()
	hook.await(t, "a try at each", func() bool { return len(hook.refused) == 4 })
	stuck.open()
	result := s.Try(t, "notify", "test")
	assert.Mentions(t, result.Stdout, "sh: sent", "failed: it answered 503", "webhook.secret", "yet to take 4 notifications", "tee: sent")

	s.Stop(t)
	hook.await(t, "the receiver to be up", func() bool { hook.down = false; return true })
	s.Serve(t)
	hook.await(t, "all of them", func() bool { return len(hook.taken) >= 4 })
	var got []string
	for _, notification := range hook.taken {
		got = append(got, fmt.Sprint(notification.Type, " ", notification.Data.Name))
		if !hook.refused[notification.ID] || strings.Contains(fmt.Sprint(notification), "PRIVATE") {
			t.Errorf("%+v has a new ID, or content that was not asked for", notification)
		}
	}
	if want := []string{"job.succeeded good", "job.failed bad", "job.approval asker", "job.canceled asker"}; !slices.Equal(got, want) {
		t.Errorf("the webhook got %q, want %q", got, want)
	}
	suite.Eventually(t, "nothing to be left", func() bool {
		return strings.Contains(s.DoAsOwner(t, http.MethodGet, "/metrics", nil).Body, "firefly_notifications_pending 0")
	})
	logged, err := os.ReadFile(log)
	assert.NoError(t, err)
	assert.Mentions(t, string(logged), "PRIVATE prompt", "PRIVATE answer", "echo PRIVATE", "notify.test")
	if strings.Contains(string(logged), "job.failed") || strings.Contains(s.Log()+result.Stdout, "a-secret-path") {
		t.Errorf("the command got an event that it did not choose, or the URL was shown:\n%s%s", logged, result.Stdout)
	}
}

// desktop serves org.freedesktop.Notifications.
type desktop struct{ popUps chan string }

func (desktop) GetCapabilities() ([]string, *dbus.Error) { return []string{"body", "body-markup"}, nil }

func (d desktop) Notify(_ string, _ uint32, _, summary, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	d.popUps <- summary + "\n" + body
	return 1, nil
}

// startSessionBus returns the variable that leads to a new bus, and a function that starts a desktop on it.
func startSessionBus(t *testing.T) (variable string, startDesktop func() desktop) {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "bus")
	bus := exec.CommandContext(t.Context(), "dbus-daemon", "--session", "--nofork", "--address=unix:path="+socket)
	bus.Env = []string{"XDG_DATA_DIRS=" + t.TempDir(), "HOME=" + t.TempDir()}
	assert.NoError(t, bus.Start())
	t.Cleanup(func() { _ = bus.Wait() })
	var conn *dbus.Conn
	suite.Eventually(t, "the bus to listen", func() bool {
		var err error
		conn, err = dbus.Connect("unix:path="+socket, dbus.WithContext(t.Context()))
		return err == nil
	})
	return "DBUS_SESSION_BUS_ADDRESS=unix:path=" + socket, func() desktop {
		screen := desktop{make(chan string, 200)}
		_, err := conn.RequestName("org.freedesktop.Notifications", dbus.NameFlagDoNotQueue)
		assert.NoError(t, err, conn.Export(screen, "/org/freedesktop/Notifications", "org.freedesktop.Notifications"))
		return screen
	}
}

func TestManyEndsAreOnePopUpOnARealSessionBus(t *testing.T) {
	t.Parallel()
	bus, startDesktop := startSessionBus(t)
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}, Config: "[[notify]]\ndesktop = true\n", Env: []string{bus}})
	// Nobody has signed in to the desktop while these end.
	for i := range 100 {
		job, err := s.Client.SubmitJob(t.Context(), api.SubmitJob{Execution: api.ExecutionHost, Name: fmt.Sprintf("<b>task-%d", i), Prompt: "Wait"})
		assert.NoError(t, err)
		_, err = s.Client.CancelJob(t.Context(), job.ID)
		assert.NoError(t, err)
	}
	assert.Mentions(t, s.Try(t, "notify", "test").Stdout, "no desktop shows notifications")
	s.Stop(t)
	screen := startDesktop()
	s.Serve(t)

	suite.Eventually(t, "a pop-up", func() bool { return len(screen.popUps) > 0 })
	assert.Mentions(t, <-screen.popUps, "100 updates", "&lt;b&gt;task-0 was canceled", "and 95 more")
	assert.Mentions(t, s.Run(t, "notify", "test"), "desktop: sent")
	if next := <-screen.popUps; !strings.Contains(next, "Firefly can reach you here") || len(screen.popUps) > 0 {
		t.Errorf("the next pop-up is %q, and %d follow", next, len(screen.popUps))
	}
}
