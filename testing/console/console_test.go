//go:build system

// Package console tries the browser console in Chromium. This side sets up the
// service and the scripted model; the journey itself is in the console's web folder.
package console

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

const markup = `<img src=x onerror="document.title='injected'">`

func TestJourney(t *testing.T) {
	root, err := suite.Root(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s := suite.Start(t, suite.Options{Config: "[profiles.codex]\nbypass = true\n"})
	s.Run(t, "agent", "profile", "add", "--name", "shell", "--adapter", "generic", "--workspace", s.Home.Dir, "--argv-json", `["/bin/bash","--norc"]`)
	work := s.Model.Script(
		scripted.Text("I will look around first.").Then(scripted.Shell("ls -la")),
		scripted.Shell("cat <<'END'\n"+markup+"\nEND"),
		scripted.WriteFile("NOTES.md", "Retries now back off.\n"),
		scripted.Text("Retries now back off, and NOTES.md says so."),
	)

	journey := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("NODE"), "node"), "--test-reporter=spec", "journey.test.ts")
	journey.Dir = filepath.Join(root, "pkg", "daemon", "internal", "console", "web")
	journey.Env = slices.Concat(s.Env, []string{
		"FIREFLY=" + filepath.Join(suite.BinDir(), "firefly"),
		"SCREENSHOTS=" + filepath.Join(root, ".cache", "screenshots"),
		"WORK_MARKER=" + work.Marker,
		"MARKUP=" + markup,
	})
	journey.Stdout, journey.Stderr = t.Output(), t.Output()
	if err := journey.Run(); err != nil {
		t.Fatal(err)
	}
}
