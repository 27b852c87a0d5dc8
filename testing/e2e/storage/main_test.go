// Package storage tests backups, pruning and the growth of the database, on the running service.
package storage

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

func claudeOnly(config string) suite.Options {
	return suite.Options{Providers: []scripted.Provider{scripted.Claude}, Config: config}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func database(s *suite.Suite) string { return filepath.Join(s.StateDir(), "firefly.db") }

// onDisk is all the bytes of the database and its log.
func onDisk(s *suite.Suite) []byte {
	log, _ := os.ReadFile(database(s) + "-wal") // gone after a clean stop
	return append(must(os.ReadFile(database(s))), log...)
}

func holds(s *suite.Suite, text string) bool { return bytes.Contains(onDisk(s), []byte(text)) }

func runJSON[T any](t *testing.T, s *suite.Suite, args ...string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(s.Run(t, append(args, "--json")...)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func wantFailure(t *testing.T, s *suite.Suite, message string, args ...string) {
	t.Helper()
	assert.Mentions(t, s.Refused(t, args...), message)
}

func wantState(t *testing.T, s *suite.Suite, id string, state api.JobState) api.Job {
	t.Helper()
	job := must(s.Client.Job(t.Context(), id))
	if job.State != state {
		t.Errorf("%s is %s (%v), want %s", id, job.State, job.Error, state)
	}
	return job
}
