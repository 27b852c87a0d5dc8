package e2e

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// onEachCLI runs a test in parallel for both providers.
func onEachCLI(t *testing.T, test func(*testing.T, scripted.Provider)) {
	t.Helper()
	t.Parallel()
	providers := scripted.Providers()
	if strings.HasPrefix(t.Name(), "TestACP") { // which runs this test again, in the system suite
		providers = scripted.OverACP()
	}
	for _, p := range providers {
		t.Run(string(p), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// onlyCLIs is a suite with just these CLIs installed, which may be none.
func onlyCLIs(providers ...scripted.Provider) suite.Options {
	return suite.Options{Providers: append([]scripted.Provider{}, providers...)}
}

// askLater starts a request. A lost connection gives the zero response.
func askLater(ctx context.Context, s *suite.Suite, token string, body suite.Object, header ...string) <-chan suite.Response {
	done := make(chan suite.Response, 1)
	go func() {
		response, _ := s.Fetch(ctx, http.MethodPost, suite.ChatPath, token, body, header...)
		done <- response
	}()
	return done
}

// jobHolding finds the job whose prompt holds a marker.
func jobHolding(t *testing.T, s *suite.Suite, marker string) api.Job {
	t.Helper()
	for job, err := range s.Client.Jobs(t.Context(), api.JobFilter{All: true}) {
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(job.Prompt, marker) {
			return job
		}
	}
	t.Fatalf("no job's prompt holds %s", marker)
	return api.Job{}
}

// cliProcesses lists a suite's running processes of one CLI.
func cliProcesses(s *suite.Suite, p scripted.Provider) []procs.Process {
	return slices.DeleteFunc(s.Processes(), func(process procs.Process) bool { return process.Name() != string(p) })
}

func putFile(t *testing.T, path, content string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(content)
}

// wantFailure runs a command that must exit 1, and say these things.
func wantFailure(t *testing.T, s *suite.Suite, command string, mentions ...string) {
	t.Helper()
	assert.Mentions(t, s.Refused(t, strings.Fields(command)...), mentions...)
}
