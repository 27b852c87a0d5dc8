package landing

import (
	"net/http"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const claudeWithShell = "[profiles.claude]\ntools = [\"Read\", \"Edit\", \"Write\", \"Bash\"]\n"

func TestFailedCheckGoesBackToTheSameSession(t *testing.T) {
	for provider, config := range map[scripted.Provider]string{scripted.Codex: "", scripted.Claude: claudeWithShell} {
		t.Run(string(provider), func(t *testing.T) {
			u := newUser(t, suite.Options{Providers: []scripted.Provider{provider}, Config: config}, nil)
			a := u.finish("fix", "--check 'echo junk > report.txt; echo more >> story.txt; "+noBadFiles+"'", "touch bad-one new.txt", "rm bad-one")
			job, prompts := u.job("fix"), a.prompts()
			if len(prompts) != 2 || job.Turn != 2 || job.Check.State != api.CheckPassed || job.Check.Runs != 2 || job.Check.Commit != u.sh("git rev-parse firefly/fix") {
				t.Fatalf("got %+v in turn %d, after the prompts %q", job.Check, job.Turn, prompts)
			}
			assert.Mentions(t, prompts[1], "exited with status 1", "bad-one")
			if runs := u.audited("fix", "check.run"); len(runs) != 2 || !strings.Contains(string(runs[0].Payload), "bad-one") {
				t.Errorf("the audit trail has %+v", runs)
			}
			// What the check wrote is not the agent's work, and does not keep the worktree from being cleaned.
			u.want("firefly job merge fix >/dev/null 2>&1; firefly job clean fix >/dev/null; git diff --name-only HEAD~2; git log -1 --format=%s", "new.txt\nDo fix")
		})
	}
}

func TestJobFailsOnceItsRepairsAreSpent(t *testing.T) {
	u := newUser(t, suite.Options{}, nil)
	a := u.submit("fix", "--repairs 1 --check '"+noBadFiles+"'", "touch bad")
	u.fails("firefly job wait fix", "failed", "exited with status 1")
	if job := u.job("fix"); job.Error.Code != api.CodeCheckFailed || job.Check.State != api.CheckFailed || job.Check.Runs != 2 || job.Result.Text != "Did turn 2." {
		t.Fatalf("got %+v with %+v", job, job.Check)
	}
	u.fails("firefly job merge fix", "has not passed its check", "--force")

	// Resuming checks what the user has mended, and spends no turn.
	worktree := u.job("fix").Workspace
	u.sh("mv " + worktree + "/bad " + worktree + "/good; firefly job resume fix; firefly job wait fix")
	if job := u.job("fix"); len(a.prompts()) != 2 || job.Check.Runs != 3 || job.Usage != u.job("fix").Usage || job.Result.Text != "Did turn 2." {
		t.Errorf("got %+v after %d turns", job.Check, len(a.prompts()))
	}
	u.sh("touch " + worktree + "/bad")
	u.fails("firefly job merge fix", "has changed since its check")
	u.want("firefly job merge --force fix >/dev/null 2>&1; ls", "bad\ngood\nstory.txt")
}

func TestRepairComesBeforeAFollowUpThatWaits(t *testing.T) {
	g := newGate(t)
	a := g.submit("fix", "--check '"+atGate+"; "+noBadFiles+"'", "touch bad", "rm bad", "touch later")
	g.reached(1)
	g.sh("firefly job send fix 'And then this'")
	g.open()
	g.sh("firefly job wait fix")
	if prompts := a.prompts(); len(prompts) != 3 || !strings.Contains(prompts[1], "did not pass") || prompts[2] != "And then this" {
		t.Errorf("the prompts were %q", prompts)
	}
}

func TestChangeToAProtectedPathFailsTheCheck(t *testing.T) {
	u := newUser(t, suite.Options{}, map[string]string{"deep/a_test.go": "test\n", "tests/data": "1\n"})
	a := u.finish("fix", "--check true --protect '*_test.go' --protect tests/", "mv deep/a_test.go deep/a.go; echo 2 > tests/data", "mv deep/a.go deep/a_test.go; echo 1 > tests/data")
	assert.Mentions(t, a.prompts()[1], "protected paths were changed: deep/a_test.go, tests/data")

	// In the user's own folder, their uncommitted edit is not the agent's.
	u.put(map[string]string{"tests/data": "the user's\n"})
	a = u.agent("echo x >> deep/a_test.go", "echo test > deep/a_test.go")
	u.sh("firefly job submit --wait --check true --protect '*_test.go' --protect tests " + a.Marker)
	assert.Mentions(t, a.prompts()[1], "protected paths were changed: deep/a_test.go. ")

	u.fails("firefly job submit --worktree --protect tests x", "enforced by a check")
	u.fails("firefly job submit --worktree --check true --protect '[' x", "not a pattern")
}

func TestCheckThatCannotStartOrEndNeverPasses(t *testing.T) {
	u := newUser(t, suite.Options{Config: "[limits]\ncheck_timeout = \"1s\"\n"}, nil)
	a := u.agent("touch new")
	job, err := u.Client.SubmitJob(t.Context(), api.SubmitJob{Prompt: a.Marker, Checking: api.Checking{Check: api.Program("no-such-program", "$(x)")}})
	assert.NoError(t, err)
	u.fails("firefly job wait "+job.ID, "cannot start", "no-such-program")
	if job = u.job(job.ID); job.Check.State != api.CheckNotRun || job.Error.Code != api.CodeCheckFailed || len(a.prompts()) != 1 {
		t.Errorf("got %+v and %+v after %d turns", job.Check, job.Error, len(a.prompts()))
	}

	u.submit("slow", "--repairs 0 --check 'trap \"exit 0\" TERM; sleep 600 & wait'", "touch new")
	u.fails("firefly job wait slow", "limits.check_timeout")
	if state := u.job("slow").Check.State; state != api.CheckTimedOut {
		t.Errorf("the check is %s", state)
	}

	for _, check := range []string{`""`, `[]`, `" "`, `3`, `["a\u0000b"]`} {
		if got := u.DoAsOwner(t, http.MethodPost, "/v1/bridge/jobs", `{"prompt":"x","check":`+check+`}`); got.Status != http.StatusBadRequest {
			t.Errorf("%s gave %d %s", check, got.Status, got.Body)
		}
	}
}

func TestCheckSurvivesEveryPartAndEndsWithACancel(t *testing.T) {
	g := newGate(t)
	a := g.submit("fix", "--check 'touch junk; "+atGate+"'", "touch new")
	g.reached(1)
	for _, part := range []suite.Part{suite.Daemon, suite.Spawner, suite.Node} {
		g.Kill(t, part)
	}
	g.open()
	g.sh("firefly job wait fix")
	if g.runs() != 1 || len(a.prompts()) != 1 || len(g.audited("fix", "agent.exit")) != 1 {
		t.Errorf("the check ran %d times, and the agent %d", g.runs(), len(a.prompts()))
	}
	g.want("git diff --name-only main firefly/fix", "new")

	g.sh("rm ~/gate/open; firefly job send fix more")
	g.reached(2)
	if len(g.checkProcesses()) == 0 {
		t.Fatal("the check's processes are not found")
	}
	g.sh("firefly job cancel fix")
	g.fails("firefly job wait fix", "canceled")
	if left := g.checkProcesses(); len(left) > 0 || g.job("fix").Check.State != api.CheckNotRun {
		t.Errorf("the check is %s, and left %q", g.job("fix").Check.State, left)
	}
}

func TestCheckRunsOnTheJobsNode(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	remote := s.AddNode(t, "build", scripted.Codex)
	there, here := userOf(t, remote.Suite, map[string]string{api.ProjectFile: checkedBy(noBadFiles)}), userOf(t, s, nil)
	a := here.agent("touch bad", "mv bad good")
	here.sh("firefly project trust --node build " + there.dir)
	here.sh("firefly job submit --node build --workspace " + there.dir + " --worktree --land --wait " + a.Marker)
	if there.want("ls", "good\nstory.txt"); len(a.prompts()) != 2 {
		t.Errorf("the prompts were %q", a.prompts())
	}
}
