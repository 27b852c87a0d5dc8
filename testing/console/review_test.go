//go:build system

package console

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestReview(t *testing.T) {
	done := scripted.Text("There it is.")
	s := suite.Start(t, suite.Options{
		Config: "default_profile = 'codex'\n[profiles.codex]\nbypass = true\n",
		Model: withJudge(answering(map[string][]scripted.Reply{
			"Write the notes": {
				scripted.Shell("mkdir 'plan b'; echo Soon > 'plan b/notes.txt'; echo package notes > notes.go"),
				scripted.Text("The **notes** are in `plan b`.\n\n- ![a picture](https://example.test/a.png)\n- " + markup),
			},
			"Say plainly when": {scripted.Shell("echo TODO > 'plan b/notes.txt'"), done},
			"grep -r TODO":     {scripted.Shell("echo on Monday > 'plan b/notes.txt'"), done},
			"Write some junk":  {scripted.Shell("echo junk > junk"), done},
			"Print in colour":  {scripted.Shell(`printf '\033[31mred\033[0m'`), done},
			"for ever":         {scripted.Hang()},
			"a great deal":     {scripted.Shell(`mkdir big; for f in $(seq 500); do seq -f 'var n%g = f("text") // a note' 100 > big/f$f.go; done`), done},
		})),
	})
	repository := newRepository(t, s, map[string]string{"README": "Hello\n"})
	s.Run(t, "agent", "profile", "add", "--name", "shell", "--adapter", "generic", "--workspace", repository, "--argv-json", `["/bin/bash","--norc"]`)
	graph := filepath.Join(s.Home.Dir, "graph.toml")
	const source = `steps = [
		{id = "plan", run = "echo planned"},
		{id = "lint", run = "true"},
		{id = "parts", needs = ["plan"], each = ["one", "two", "three"], stdin = "{{each.item}}", run = "grep -v three"},
		{id = "report", needs = ["lint", "parts"], prompt = "Report"},
	]`
	assert.NoError(t, os.WriteFile(graph, []byte(source), 0o600))

	browse(t, s, "review", cues{
		"change-template": func() {
			_, err := s.Client.SaveTemplate(t.Context(), api.SaveTemplate{Name: "mine", Source: source})
			assert.NoError(t, err)
		},
		"kill-worker": func() {
			suite.Eventually(t, "the model to be asked", func() bool {
				return slices.ContainsFunc(s.Model.Requests(), func(r *scripted.Request) bool { return r.Contains("Work for ever") })
			})
			for _, p := range s.Processes() {
				if p.Name() == "firefly-shim" {
					for _, victim := range append([]procs.Process{p}, procs.Descendants(p.PID)...) {
						victim.Signal(syscall.SIGKILL)
					}
				}
			}
		},
	}, "REPOSITORY="+repository, "GRAPH="+graph)
}

// withJudge has a model pick the first attempt whenever it is asked to choose.
func withJudge(model scripted.Options) scripted.Options {
	return scripted.Options{Default: func(request *scripted.Request) scripted.Reply {
		if request.Schema != nil {
			return scripted.JSON(`{"choice":"1","reason":"It is the simplest."}`)
		}
		return model.Default(request)
	}}
}
