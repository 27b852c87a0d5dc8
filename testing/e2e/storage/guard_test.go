package storage

import (
	"io"
	"os"
	"testing"

	"github.com/creack/pty"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// onTerminal runs a command with what is typed, and returns all that it showed.
func onTerminal(t *testing.T, s *suite.Suite, typed string, args ...string) string {
	t.Helper()
	cmd := s.Command(t.Context(), args...)
	terminal := must(pty.Start(cmd))
	defer terminal.Close()
	must(terminal.WriteString(typed))
	shown, _ := io.ReadAll(terminal) // a terminal ends with an error
	_ = cmd.Wait()
	return string(shown)
}

func endedJob(t *testing.T, s *suite.Suite) string {
	t.Helper()
	id := s.Run(t, "job", "submit", "--execution", "host", "a prompt")
	s.Run(t, "job", "cancel", id)
	return id
}

func TestPruneDeletesOnlyWhatWasMeant(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}, Config: `retention = "0.00001M"`})
	id := endedJob(t, s)
	wantPruned := func(want bool) {
		t.Helper()
		if job := wantState(t, s, id, api.JobCanceled); (job.Omitted == api.OmittedPruned) != want {
			t.Fatalf("the job is %+v", job)
		}
	}
	const warning = "retention: nothing is pruned"
	assert.Mentions(t, s.Log(), warning)
	assert.Mentions(t, s.Try(t, "reload").Stderr, warning)
	assert.Mentions(t, s.Try(t, "doctor").Stdout, warning)
	assert.Mentions(t, s.Try(t, "prune", "--before", "6M").Stderr, `"6m" for minutes, or "180d" for months`)
	assert.Mentions(t, s.Run(t, "prune", "--before", "now", "--dry-run"), "Would prune 1 job")
	assert.Mentions(t, onTerminal(t, s, "\n", "prune", "--before", "now"), "Would prune 1 job", "nothing was pruned")
	wantPruned(false)

	assert.Mentions(t, onTerminal(t, s, "y\n", "prune", "--before", "now"), "Pruned 1 job")
	wantPruned(true)
	id = endedJob(t, s)
	assert.Mentions(t, onTerminal(t, s, "", "prune", "--before", "now", "--yes"), "Pruned 1 job")
	wantPruned(true)
}

func TestEmptiedDatabaseIsRefusedUntilItIsRestored(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
	id := endedJob(t, s)
	s.Run(t, "backup", "good.db")
	s.Stop(t)
	assert.NoError(t, os.Truncate(database(s), 0))

	wantFailure(t, s, "firefly restore", "serve")
	wantFailure(t, s, "firefly restore", "backup", "--force", "good.db")
	assert.Mentions(t, s.Try(t, "doctor").Stdout, "cut to 0 bytes", "firefly restore")
	s.Run(t, "restore", "good.db")
	s.Serve(t)
	wantState(t, s, id, api.JobCanceled)
}
