//go:build system

package storage

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// smallDisk puts the state folder on a file system of its own.
func smallDisk(t *testing.T, s *suite.Suite) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(s.StateDir(), 0o700), unix.Mount("tmpfs", s.StateDir(), "tmpfs", 0, "size=64m,mode=700")); err != nil {
		t.Fatalf("mount a small disk, which needs root: %v", err)
	}
	t.Cleanup(func() {
		s.Stop(t)
		if err := unix.Unmount(s.StateDir(), unix.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
}

func TestFullDiskRefusesNewWorkAndLosesNone(t *testing.T) {
	s := suite.New(t, claudeOnly(""))
	smallDisk(t, s)
	s.Serve(t)
	token := s.Token(t)
	release := make(chan struct{})
	long := strings.Repeat("an answer that needs room ", 20_000)
	script := s.Model.Script(scripted.Hold(release).Then(scripted.Text(long)))
	agent := s.Run(t, "job", "submit", "--scratch", script.Marker)
	inference := s.Run(t, "job", "submit", "--execution", "inference", script.Marker)
	script.Request(t, 1)

	filler := filepath.Join(s.StateDir(), "filler")
	if err := os.WriteFile(filler, make([]byte, 64<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	close(release)
	for _, request := range script.Requests() {
		request.Abandoned(t)
	}
	if refusal := s.Ask(t, token, "claude", long).WantError(t, api.CodeUnavailable); !strings.Contains(refusal.Message, "is full") {
		t.Errorf("the refusal is %q", refusal.Message)
	}
	for range 10 {
		wantFailure(t, s, "is full", "job", "submit", "--execution", "host", long[:100_000])
	}
	wantState(t, s, agent, api.JobRunning)
	wantState(t, s, inference, api.JobRunning)
	s.Run(t, "backup", "while-full.db")

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{agent, inference} {
		if job := must(s.Client.WaitJob(t.Context(), id)); job.State != api.JobSucceeded || job.AttemptCount != 1 || strings.TrimSpace(job.Result.Text) != strings.TrimSpace(long) {
			t.Errorf("the %s job is %s after %d attempts: %v", job.Execution, job.State, job.AttemptCount, job.Error)
		}
	}
	s.Ask(t, token, "claude", "hello").WantAnswer(t, scripted.DefaultText)
	s.Run(t, "audit", "verify")
	if report := must(s.Client.CheckDatabase(t.Context())); report.Problem != "" {
		t.Error(report.Problem)
	}
}
