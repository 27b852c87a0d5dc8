//go:build system

package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const uploadSource = `package upload

import "time"

// Send uploads a file, and tries again if that fails.
func Send(file File) (err error) {
	for range 5 {
		if err = put(file, 30*time.Second); err == nil {
			return nil
		}
	}
	return err
}
`

func TestJourney(t *testing.T) {
	answered, worked := make(chan struct{}), make(chan struct{})
	mended := strings.NewReplacer(
		"\tfor range", "\twait := 200 * time.Millisecond\n\tfor range",
		"\t\t}\n", "\t\t}\n\t\ttime.Sleep(wait)\n\t\twait *= 2\n",
	).Replace(uploadSource)
	s := suite.Start(t, suite.Options{
		Config: "[profiles.codex]\nbypass = true\n",
		Model: answering(map[string][]scripted.Reply{
			"exponential backoff": {scripted.Text("Each retry waits twice as long as the one before.").Then(
				scripted.Hold(answered), scripted.Text(" Add some jitter, so that clients which failed together do not all retry at once."),
			)},
			"failed uploads": {
				scripted.Text("I will read the retry loop first.").Then(scripted.Shell("git grep -n 'for range'")),
				scripted.Shell("git log --oneline -- upload.go"),
				scripted.Text("It tries five times with no pause, so a busy server gets all five at once.").Then(scripted.WriteFile("upload.go", mended)),
				scripted.Hold(worked).Then(scripted.Shell("git diff --stat")),
				scripted.Text("Uploads now back off: the wait starts at 200 ms and doubles after each failure."),
			},
			"the banner": {scripted.Shell("cat banner.html"), scripted.Text("That is all of it.")},
			"Plan this":  {scripted.Text("1. Serve GET /healthz from the main router.\n2. Answer 503 until the database is open.\n3. Test both answers.")},
		}),
	})
	s.Model.SetAccount(scripted.Account{Windows: []scripted.Window{{Length: scripted.FiveHours, UsedPercent: 37, Reset: time.Now().Add(3 * time.Hour)}}})
	repository := newRepository(t, s, map[string]string{"upload.go": uploadSource, "banner.html": markup + "\n"})
	s.Run(t, "agent", "profile", "add", "--name", "shell", "--adapter", "generic", "--workspace", repository, "--argv-json", `["/bin/bash","--norc"]`)

	browse(t, s, "journey", cues{
		"finish-answer": func() { close(answered) },
		"finish-job":    func() { close(worked) },
		"signal":        func() { assert.NoError(t, os.WriteFile(filepath.Join(repository, "signal"), nil, 0o600)) },
	}, "REPOSITORY="+repository)
}

func newRepository(t *testing.T, s *suite.Suite, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(s.Home.Dir, "uploader")
	assert.NoError(t, os.Mkdir(dir, 0o700))
	for name, content := range files {
		assert.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	s.Shell(t, dir, "git init -qb main && git config user.name Test && git config user.email test@example.test && git add . && git commit -qm 'Retry uploads'")
	return dir
}
