package e2e

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestASteerChangesTheRunningTurn(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, agentOptions(p, ""))
		putFiles(t, s.Home.Dir, map[string]string{
			".agents/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Deploys\n---\nA-PRIVATE-TEXT\n", "private.txt": "A-PRIVATE-TEXT",
		})
		steer := "Use $deploy and @" + filepath.Join(s.Home.Dir, "private.txt") + " instead"
		held, passed, answering := newBarrier(t), make(chan struct{}), make(chan struct{})
		var steered atomic.Pointer[scripted.Request]
		script := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
			switch {
			case request.Contains("the follow-up"):
				return scripted.Text("third")
			case request.Contains("one more thing"):
				return scripted.Text("second")
			case request.Contains(steer):
				if _, err := os.Stat(filepath.Join(held.dir, "open")); err != nil {
					t.Error("the message came while the tool still ran")
				}
				steered.CompareAndSwap(nil, request)
				return scripted.Hold(answering).Then(scripted.Text("steered"))
			case request.Contains("tool-ended"): // Codex has called the model before it has the message
				return scripted.Hold(passed).Then(scripted.Text("unsteered"))
			}
			return scripted.Shell(held.command() + "; echo tool-$(echo ended)")
		})
		j := submitAgent(t, s, "--workspace", held.dir, script.Marker)
		held.reached()
		suite.Eventually(t, "the CLI to report the command", func() bool { return len(j.audited("tool.call")) > 0 })
		j.run("send", "the follow-up")
		j.run("send", "--now", steer)
		if p == scripted.Claude { // which takes the message at once, and keeps it until the tool has ended
			suite.Eventually(t, "the CLI to have the message", func() bool { return spooled(s, `"state":"queued"`) })
		}
		s.Kill(t, suite.Daemon)
		jobNamed(t, s, j.id)
		held.open()
		if p == scripted.Codex {
			suite.Eventually(t, "the CLI to have the message", func() bool { return spooled(s, `"id":"turn/steer`) })
		}
		close(passed)

		suite.Eventually(t, "the model to be steered", func() bool { return steered.Load() != nil })
		if request := steered.Load(); request.Contains("A-PRIVATE-TEXT") {
			t.Errorf("the message was expanded: %+v", request.Messages)
		}
		if turn := jobNamed(t, s, j.id).Turn; turn != 1 {
			t.Errorf("the message reached turn %d", turn)
		}
		// No tool follows this one, and it still comes before the follow-up that was sent earlier.
		j.run("send", "--now", "one more thing")
		close(answering)
		job := j.settles(api.JobSucceeded)
		requests := script.Requests()
		last := requests[len(requests)-1]
		if job.Result.Text != "third" || job.PendingMessages != 0 || held.runs() != 1 || !slices.Contains(last.Texts(scripted.Assistant), "second") {
			t.Errorf("the job ended as %+v, after %d runs and %+v", job, held.runs(), last.Messages)
		}
		for _, text := range []string{"Use $deploy", "one more thing"} {
			if n := strings.Count(string(last.Body), text); n != 1 {
				t.Errorf("the session has %q %d times", text, n)
			}
		}
	})
}

func TestSendWaitsForACancel(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, agentOptions(p, ""))
		held := newBarrier(t)
		script := s.Model.Script(scripted.Shell(held.command()), scripted.Text("the other way"))
		j := submitAgent(t, s, "--workspace", held.dir, script.Marker)
		held.reached()
		suite.Eventually(t, "the CLI to report the command", func() bool { return len(j.audited("tool.call")) > 0 })
		j.run("cancel")
		j.run("send", "try the other way")
		job := j.settles(api.JobSucceeded)
		assert.Mentions(t, job.Result.Text, "the other way")
		assert.Mentions(t, strings.Join(job.Warnings, "\n"), "its outcome is unknown")
	})
}

func TestAJobsOwnModelEffortImageAndSchema(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, agentOptions(p, ""))
		dir := t.TempDir()
		var picture bytes.Buffer
		assert.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		putFiles(t, dir, map[string]string{
			"shot.png":    picture.String(),
			"schema.json": "\ufeff" + `{"type":"object","properties":{"bugs":{"type":"integer","minimum":0}},"required":["bugs"]}` + "\r\n",
		})
		model := map[scripted.Provider]string{scripted.Codex: "gpt-5.5", scripted.Claude: "sonnet", scripted.Gemini: "gemini-2.5-flash", scripted.OpenCode: "local/two"}[p]
		shot, schema := filepath.Join(dir, "shot.png"), filepath.Join(dir, "schema.json")
		for _, execution := range []string{"agent", "inference"} {
			script := s.Model.Script(scripted.JSON(`{"bugs":2}`))
			if execution == "inference" && !can(t, p, api.CanServeModels) {
				assert.Mentions(t, s.Refused(t, "job", "submit", "--execution", execution, "hello"), "runs only agent jobs")
				continue
			}
			place := map[string][]string{"agent": {"--scratch"}}[execution]
			j := submitAgent(t, s, append(place, "--execution", execution, "--model", model, "--effort", "LOW", "--image", shot, "--schema", schema, script.Marker)...)
			if job := j.settles(api.JobSucceeded); job.Result.Text != `{"bugs":2}` || job.Effort != "low" {
				t.Errorf("the %s job ended as %+v, with %q", execution, job, job.Result.Text)
			}
			if request := script.Request(t, 0); !strings.Contains(request.Model, path.Base(model)) || (request.Effort == "low") != can(t, p, api.CanSetEffort) || len(request.Images()) != 1 {
				t.Errorf("the %s job asked %s at %q, with %d images", execution, request.Model, request.Effort, len(request.Images()))
			}
		}
		prose := s.Model.ScriptFunc(func(*scripted.Request) scripted.Reply { return scripted.Prose("two bugs") })
		submitAgent(t, s, "--scratch", "--schema", schema, prose.Marker).fails(api.JobFailed, api.CodeInvalidModelOutput)
		assert.Mentions(t, s.Refused(t, "job", "submit", "--image", schema, "look"), "image 1 cannot be read")
		assert.Mentions(t, s.Refused(t, "job", "submit", "--schema", shot, "look"), "shot.png")
		assert.Mentions(t, s.Refused(t, "job", "submit", "--model=--help", "look"), "cannot be a model's name")
	})
}
