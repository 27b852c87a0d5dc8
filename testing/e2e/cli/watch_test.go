package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// screen is all that a running command has printed so far.
type screen struct {
	mu      sync.Mutex
	printed bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.printed.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.printed.String()
}

func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	suite.Eventually(t, text+" to be printed", func() bool { return strings.Contains(s.String(), text) })
}

func TestCtrlCOnlyDetachesAndWatchingSurvivesACrash(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, codexOnly())
	release := make(chan struct{})
	script := s.Model.Script(
		scripted.Text("Clearing \x1b[2J now.").Then(scripted.WriteFile("notes.txt", "x\n")),
		scripted.Hold(release).Then(scripted.Shell("echo later")),
		scripted.Text("Finished."))

	submit := s.Command(t.Context(), "job", "submit", "--scratch", "--name", "slow", "--wait", script.Marker)
	terminal, err := pty.Start(submit)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var live screen
	go func() { _, _ = io.Copy(&live, terminal) }()
	live.await(t, " notes.txt")
	live.await(t, "Ctrl-C detaches")
	if _, err := terminal.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	if _ = submit.Wait(); submit.ProcessState.ExitCode() != 1 {
		t.Errorf("detaching ended with %v", submit.ProcessState)
	}
	live.await(t, "firefly job watch job_")
	if !strings.Contains(live.String(), `Clearing \x1b[2J now.`) {
		t.Errorf("the terminal got %q", &live)
	}
	if job, err := s.Client.Job(t.Context(), "slow"); err != nil || job.State != api.JobRunning {
		t.Fatalf("after Ctrl-C the job is %s (%v)", job.State, err)
	}

	var piped screen
	watch := s.Command(t.Context(), "job", "watch", "slow")
	watch.Stdout, watch.Stderr = &piped, os.Stderr
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	piped.await(t, "notes.txt")
	s.Kill(t, suite.Daemon)
	close(release)
	if err := watch.Wait(); err != nil {
		t.Error(err)
	}
	for _, once := range []string{"Clearing", "notes.txt", "echo later", "Finished.", "succeeded"} {
		if strings.Count(piped.String(), once) != 1 {
			t.Errorf("want %q once in:\n%s", once, &piped)
		}
	}
}

func TestDeniedActionAndQuotaAreShownThoughTheJobSucceeded(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}})
	script := s.Model.Script(
		scripted.WriteFile(filepath.Join(s.Dir, "outside.txt"), "x\n"),
		scripted.UsageWarning(time.Now().Add(time.Hour)).Then(scripted.Text("I could not.")))
	denial := regexp.MustCompile(`denied.*outside\.txt.*to allow it, set profiles\.claude\.`)
	for _, args := range [][]string{
		{"job", "submit", "--scratch", "--name", "held", "--wait", script.Marker},
		{"job", "list"},
		{"job", "result", "held"},
		{"job", "wait", "held"},
	} {
		if got := s.Try(t, args...); got.Code != 0 || !denial.MatchString(got.Stdout+got.Stderr) {
			t.Errorf("%q gave %+v", args, got)
		}
	}
	if status := s.Run(t, "status"); !regexp.MustCompile(`claude +\S+ +█+░+ +90% .*\(in (59m|1h)`).MatchString(status) {
		t.Errorf("the status is:\n%s", status)
	}
}
