package storage

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func found(t *testing.T, s *suite.Suite, text string) string {
	t.Helper()
	return s.Run(t, "job", "list", "--all", "--text", text)
}

func TestASearchKeepsNothingThatIsPrunedOrUnrecorded(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly("[profiles.claude]\n[profiles.private]\nprovider = \"claude\"\nrecord = \"metadata\""))
	token := s.Token(t)
	s.Ask(t, token, "private", "xylophone")
	// Each word has a first letter of its own, since the index leaves out what a word shares with the one before.
	script := s.Model.Script(scripted.WriteFile("notes", "zeppelin\n"), scripted.Text("Wrote of a yodeller."))
	old := s.Run(t, "job", "submit", "--profile", "claude", "--scratch", "--wait", "kumquat "+script.Marker)
	long := strings.Repeat("hay ", 2000) + "jackfruit " + strings.Repeat("hay ", 2000)
	oldChat := s.Ask(t, token, "claude", long).JobID()
	assert.Mentions(t, found(t, s, "zeppelin"), old)
	assert.Mentions(t, found(t, s, "jackfruit"), oldChat)
	s.Run(t, "job", "exec", old, "--", "echo", "ukulele")

	cutoff := time.Now().Format(time.RFC3339Nano)
	history := []suite.Object{suite.Message("user", "an opening"), suite.Message("assistant", "yes"), suite.Message("user", "vermilion")}
	recent := s.Do(t, http.MethodPost, suite.ChatPath, token, suite.Object{"model": "bridge/claude", "messages": history}).JobID()
	assert.Mentions(t, found(t, s, "ukulele"), old)
	s.Run(t, "prune", "--before", cutoff)
	s.Run(t, "job", "exec", old, "--", "echo", "ukulele")
	for _, word := range []string{"xylophone", "zeppelin", "yodeller", "kumquat", "jackfruit", "ukulele"} {
		if list := found(t, s, word); list != "" || holds(s, word) {
			t.Errorf("%s is on disk: %t, and finds %q", word, holds(s, word), list)
		}
	}
	assert.Mentions(t, found(t, s, "vermilion"), recent)
	if list := found(t, s, "an opening"); list != "" {
		t.Errorf("a history that was sent again finds %q", list)
	}
	wantFailure(t, s, "no transcript", "job", "log", old)
	s.Run(t, "backup", "checked.db")
}
