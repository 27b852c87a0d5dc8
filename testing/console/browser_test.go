//go:build system

// Package console tries the browser console in Chromium. Each test sets up the
// service and the scripted model, and then runs the file of its name in the
// console's web/test folder, which drives the browser.
package console

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

func TestMain(m *testing.M) { suite.Main(m, tui.Install([]tui.Runtime{codexRuntime()})) }

const markup = `<img src=x onerror=alert(1)>`

// cues are the steps that the browser's side can ask for, by name.
type cues map[string]func()

// browse runs a file of browser tests. Its cues run on the test's own goroutine, so they may fail it.
func browse(t *testing.T, s *suite.Suite, name string, steps cues, env ...string) {
	t.Helper()
	root, err := suite.Root(t.Context())
	assert.NoError(t, err)

	asked, done := make(chan func(), 1), make(chan struct{}, 1)
	prompter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		step, known := steps[strings.TrimPrefix(r.URL.Path, "/")]
		if !known {
			http.NotFound(w, r)
			return
		}
		asked <- step
		select {
		case <-done:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(prompter.Close)

	node := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("NODE"), "node"), "--test-reporter=spec", name+".test.ts")
	node.Dir = filepath.Join(root, "pkg", "daemon", "internal", "edge", "console", "web", "test")
	node.Env = slices.Concat(s.Env, env, []string{
		"PATH=" + suite.BinDir() + ":" + os.Getenv("PATH"),
		"ORIGIN=" + s.URL,
		"CUES=" + prompter.URL,
		"SCREENSHOTS=" + filepath.Join(root, ".cache", "screenshots"),
		"MARKUP=" + markup,
		"PATIENCE=" + cmp.Or(os.Getenv("FIREFLY_TEST_PATIENCE"), "120000"),
	})
	node.Stdout, node.Stderr = t.Output(), t.Output()
	// An interrupt lets it close its browser.
	node.Cancel = func() error { return node.Process.Signal(os.Interrupt) }
	ended := make(chan error)
	go func() { ended <- node.Run(); close(ended) }()
	t.Cleanup(func() { <-ended })
	for {
		select {
		case step := <-asked:
			step()
			done <- struct{}{}
		case err := <-ended:
			assert.NoError(t, err)
			return
		}
	}
}

// answering is a model that knows prompts by a phrase, since a marker would show in
// the screenshots. It gives a prompt's replies in turn, one after each tool result.
func answering(replies map[string][]scripted.Reply) scripted.Options {
	return scripted.Options{Default: func(request *scripted.Request) scripted.Reply {
		var prompt string
		var results int
		for _, message := range request.Messages {
			switch message.Role {
			case scripted.User:
				prompt, results = message.Text, 0
			case scripted.Returned:
				results++
			default:
			}
		}
		for phrase, turns := range replies {
			if strings.Contains(prompt, phrase) {
				return turns[min(results, len(turns)-1)]
			}
		}
		return scripted.Text(scripted.DefaultText)
	}}
}
