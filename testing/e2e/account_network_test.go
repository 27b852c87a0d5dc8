package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestCodexUsesItsWebSocketWhereItCan(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	script := s.Model.Script(scripted.Text("ok"))
	if s.Ask(t, s.Token(t), "codex", script.Marker).WantAnswer(t, "ok"); !script.Request(t, 0).WebSocket {
		t.Error("the request came over HTTPS")
	}
}

func TestRefusedWebSocketIsTriedOnlyOnce(t *testing.T) { wantOneSlowRequest(t, scripted.ProxyRefuses) }

// wantOneSlowRequest has either kind of work find a blocked WebSocket, after which neither asks for one.
func wantOneSlowRequest(t *testing.T, proxy scripted.Proxy) {
	t.Parallel()
	work := map[string]func(*testing.T, *suite.Suite){
		"inference": func(t *testing.T, s *suite.Suite) {
			s.Ask(t, s.Token(t), "codex", "hi").WantAnswer(t, scripted.DefaultText)
		},
		"agent": func(t *testing.T, s *suite.Suite) {
			submitAgent(t, s, "--scratch", "hi").settles(api.JobSucceeded)
		},
	}
	for first := range work {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			s := suite.New(t, agentOptions(scripted.Codex, ""))
			s.Model.SetAccount(scripted.Account{Proxy: proxy})
			s.Serve(t)
			work[first](t, s)
			tried := s.Model.Upgrades()
			for _, later := range work {
				later(t, s)
			}
			if got := s.Model.Upgrades(); tried == 0 || got != tried {
				t.Errorf("the first work asked for %d WebSockets, and later work for %d", tried, got-tried)
			}

			// A daemon that has forgotten the proxy can still resume a session that began over HTTPS.
			j := submitAgent(t, s, "--scratch", "hi")
			j.settles(api.JobSucceeded)
			s.Model.SetAccount(scripted.Account{})
			s.Kill(t, suite.Daemon)
			j.run("send", "again")
			suite.Eventually(t, "the second turn", func() bool { return j.settles(api.JobSucceeded).Turn == 2 })
		})
	}
}

// The model has a name that only the proxy knows.
func TestProxyInTheCLIsOwnFileIsUsedAndNothingElse(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.New(t, agentOptions(p, ""))
		model, err := url.Parse(s.Model.URL())
		assert.NoError(t, err)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect || r.URL.Host != "model.test" {
				http.Error(w, "Forbidden", http.StatusForbidden)
				return
			}
			suite.Proxy(model).ServeHTTP(w, r)
		}))
		defer proxy.Close()
		s.Home.ModelURL = "http://model.test"
		assert.NoError(t, s.Home.Add(t.Context(), p))
		putFiles(t, s.Home.Dir, map[string]string{
			".claude/settings.json": `{"env": {"HTTP_PROXY": "` + proxy.URL + `", "SSL_CERT_DIR": "/etc/ssl/certs", "ANTHROPIC_API_KEY": "stray", "OTHER": "stray"}}`,
			".codex/.env":           "\ufeff# at work\r\nexport HTTP_PROXY=\"" + proxy.URL + "\"\r\nSSL_CERT_DIR = /etc/ssl/certs\r\nOPENAI_API_KEY=stray\r\nOTHER=stray\r\n",
		})
		s.Serve(t)

		s.Ask(t, s.Token(t), string(p), "hi").WantAnswer(t, scripted.DefaultText)
		env := cliProcesses(s, p)[0].Env()
		if !slices.Contains(env, "SSL_CERT_DIR=/etc/ssl/certs") || strings.Contains(strings.Join(env, " "), "stray") {
			t.Errorf("the worker's environment is %q", env)
		}
		submitAgent(t, s, "--scratch", "hi").settles(api.JobSucceeded)
	})
}
