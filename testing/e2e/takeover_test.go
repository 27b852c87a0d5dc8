package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// screen returns what the terminal of a job's take-over shows, or nothing if it has none.
func (j agentJob) screen() string {
	job, err := j.s.Client.Job(j.t.Context(), j.id)
	if err != nil || job.TakeOver == nil {
		return ""
	}
	terminal, _ := j.s.Client.Terminal(j.t.Context(), job.TakeOver.TerminalID)
	return terminal.Screen
}

func (j agentJob) shows(text string) {
	j.t.Helper()
	suite.Eventually(j.t, "the CLI to show "+text, func() bool { return strings.Contains(j.screen(), text) })
}

// enter types a line, and presses Enter until it has had its effect: a CLI takes keys that come together for a paste.
func (j agentJob) enter(w *window, line string, taken func() bool) {
	j.t.Helper()
	_, _ = w.WriteString(line)
	j.shows(line)
	j.pressEnter(w, "the CLI to take "+line, taken)
}

func (j agentJob) pressEnter(w *window, until string, taken func() bool) {
	j.t.Helper()
	var pressed time.Time
	suite.Eventually(j.t, until, func() bool {
		if time.Since(pressed) > time.Second && !taken() {
			_, _ = w.WriteString("\r")
			pressed = time.Now()
		}
		return taken()
	})
}

func TestWhatIsSaidInATakeOverIsKnownToTheNextTurn(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		options := agentOptions(p, "")
		options.Providers = []scripted.Provider{}
		s := suite.Start(t, options)
		far := s.AddNode(t, "far", p)
		const words = "the password is plum"
		var heard atomic.Bool
		script := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
			switch {
			case request.Contains("was interrupted, and a command"):
				return scripted.Text("finished")
			case request.Contains(words):
				heard.Store(true)
				return scripted.Text("Noted, thanks")
			}
			return scripted.Text("Working on it").Then(scripted.Reasoning("…"), scripted.Hang())
		})
		checkout := userCheckout(t, far.Suite, map[string]string{"README": ""})
		if p == scripted.Claude { // whose question about a repository has "No" for its default
			settings, err := os.ReadFile(filepath.Join(far.Home.Dir, ".claude.json"))
			assert.NoError(t, err)
			putFiles(t, far.Home.Dir, map[string]string{
				".claude.json": strings.Replace(string(settings), `"projects":{`, fmt.Sprintf(`"projects":{%q:{"hasTrustDialogAccepted":true},`, checkout), 1),
			})
		}
		j := submitAgent(t, s, "--name", "task", "--node", "far", "--workspace", checkout, "--worktree", script.Marker)
		suite.Eventually(t, "the agent to speak", func() bool { return len(j.audited("agent.text")) > 0 })
		s.Do(t, http.MethodPost, "/v1/bridge/jobs/task/take-over", s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsControl), nil).WantError(t, api.CodeForbidden)

		defer func() {
			if t.Failed() {
				t.Logf("the screen is:\n%s", j.screen())
			}
		}()
		w := runInWindow(t, s.Command(t.Context(), "job", "attach", "task"), 200, 50)
		w.await(t, "\x1b[?1049h") // tmux has the window
		j.pressEnter(w, "the session to show", func() bool { return strings.Contains(j.screen(), "Working on it") })
		_, _ = w.WriteString("\x02d")
		w.await(t, "is still held")
		wantAttention(t, s.Client, "task input")

		// Neither a resume nor a restart starts an attempt meanwhile.
		j.run("resume")
		s.Kill(t, suite.Daemon)
		far.Await(t, api.NodeConnected)
		w = runInWindow(t, s.Command(t.Context(), "job", "attach", "task"), 200, 50)
		w.await(t, "Working")
		j.enter(w, words, heard.Load)
		j.shows("Noted, thanks")
		held := jobNamed(t, s, "task")
		if held.AttemptCount != 1 || held.State != api.JobQueued {
			t.Fatalf("while it was taken over, the job was %+v", held)
		}
		putFiles(t, held.Workspace, map[string]string{"BY-HAND": "mine"})
		j.enter(w, "/exit", func() bool { return jobNamed(t, s, "task").TakeOver == nil })
		w.await(t, "is the queue's again")

		job := j.settles(api.JobSucceeded)
		requests := script.Requests()
		if last := requests[len(requests)-1]; job.Result.Text != "finished" || !last.Contains(words) || !last.Contains("Noted, thanks") {
			t.Errorf("the job answered %q, after %+v", job.Result.Text, last.Messages)
		}
		assert.Mentions(t, j.run("diff"), "BY-HAND")
		assert.Mentions(t, j.run("audit"), "job.take_over", "job.hand_back")

		_, err := s.Client.TakeOverJob(t.Context(), "task")
		assert.NoError(t, err)
		assert.Mentions(t, s.Refused(t, "job", "clean", "--force", "task"), "is taken over")
		j.run("attach", "--end")
		if job = jobNamed(t, s, "task"); job.TakeOver != nil || job.State != api.JobSucceeded || job.AttemptCount != 2 {
			t.Errorf("after a take-over of the ended job, it is %+v", job)
		}
		wantAttention(t, s.Client, "task unmerged")
	})
}
