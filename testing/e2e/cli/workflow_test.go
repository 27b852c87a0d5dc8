package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func saveTemplate(t *testing.T, s *suite.Suite, name, source string) suite.Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), name+".toml")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return s.Try(t, "template", "save", name, path)
}

func TestWorkflowSurvivesAKillAtEveryStepBoundary(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Config: "[profiles.claude]\ntools = ['Bash']"})
	var source strings.Builder
	var scripts []*scripted.Script
	var releases []chan struct{}
	for i, step := range []struct{ profile, given string }{{"claude", "{{input.task}}"}, {"codex", "{{steps.s0}}"}, {"claude", "{{steps.s1}} {{run.diff}}"}} {
		release := make(chan struct{})
		script := s.Model.Script(scripted.Shell(fmt.Sprintf("echo ran-%d >> log", i)), scripted.Hold(release).Then(scripted.Text(fmt.Sprint("answer-", i))))
		fmt.Fprintf(&source, "[[steps]]\nid = 's%d'\nprofile = %q\nprompt = '%s %s'\n", i, step.profile, script.Marker, step.given)
		scripts, releases = append(scripts, script), append(releases, release)
	}
	saveTemplate(t, s, "relay", source.String())
	id := s.Run(t, "workflow", "start", "relay", "--scratch", "--input", "task=a,b={{run.diff}}")
	s.Kill(t, suite.Daemon)
	if edited := saveTemplate(t, s, "relay", "[[steps]]\nid = 'other'\nprompt = 'edited'"); edited.Code != 0 {
		t.Fatal(edited.Stderr)
	}

	var run api.Workflow
	for i, script := range scripts {
		// Once as the step is ending, and once as soon as it is seen to have ended.
		script.Request(t, 1)
		close(releases[i])
		s.Kill(t, suite.Daemon)
		suite.Eventually(t, "the step ends", func() bool {
			var err error
			run, err = s.Client.Workflow(t.Context(), id)
			return err == nil && api.JobState(run.Steps[i].State).Ended()
		})
		s.Kill(t, suite.Daemon)
	}

	s.Run(t, "workflow", "wait", id)
	if log, err := os.ReadFile(filepath.Join(run.Workspace, "log")); string(log) != "ran-0\nran-1\nran-2\n" {
		t.Errorf("the steps wrote %q (%v)", log, err)
	}
	all, err := s.Client.ListJobs(t.Context(), api.JobFilter{})
	if err != nil || len(all.Data) != 3 {
		t.Fatalf("there are %d jobs (%v)", len(all.Data), err)
	}
	for i, given := range [][]string{{"a,b={{run.diff}}"}, {"answer-0"}, {"answer-1", "+ran-0\n+ran-1"}} {
		assert.Mentions(t, strings.Join(scripts[i].Request(t, 0).Texts(scripted.User), "\n"), given...)
		if calls, attempts := len(scripts[i].Requests()), all.Data[2-i].AttemptCount; calls != 2 || attempts != 1 {
			t.Errorf("step %d made %d model calls in %d attempts", i, calls, attempts)
		}
	}
	assert.Mentions(t, s.Run(t, "workflow", "result", id), "answer-2")
}

func TestWorkflowFromApprovalToMerge(t *testing.T) {
	t.Parallel()
	s, checkout := suite.Shared(t), t.TempDir()
	s.Shell(t, checkout, `git init -qb main; git config user.name Test; git config user.email test@example.test; git commit -qm first --allow-empty`)
	plan := s.Model.Script(scripted.Text("Écris né"))
	build := s.Model.Script(scripted.Error(http.StatusBadRequest, "not today"), scripted.Shell("echo né > word"), scripted.Text("built"))
	review := s.Model.Script(scripted.Text("Ready"))
	source := "\ufeff" + strings.ReplaceAll(fmt.Sprintf(`[[steps]]
		id = "plan"
		execution = "inference"
		prompt = "%s {{input.tâche}}"
		[[steps]]
		id = "build"
		approve = true
		prompt = "%s {{steps.plan}}"
		[[steps]]
		id = "review"
		execution = "inference"
		profile = "claude"
		prompt = "%s {{run.diff}}"`, plan.Marker, build.Marker, review.Marker), "\n", " \r\n")
	assert.Mentions(t, saveTemplate(t, s, "ship", strings.Replace(source, "claude", "cloud", 1)).Stderr, `ship.toml:12: steps[2].profile: there is no profile "cloud"`)
	saveTemplate(t, s, "ship", source)
	unfinished := func(args []string, parts ...string) {
		t.Helper()
		result := s.Try(t, append([]string{"workflow"}, args...)...)
		if result.Code != 1 {
			t.Errorf("%v: exit status %d, want 1", args, result.Code)
		}
		assert.Mentions(t, result.Stderr, parts...)
	}

	unfinished([]string{"start", "ship", "--scratch"}, `needs the input "tâche"`)
	unfinished([]string{"start", "ship", "--name", "word", "--workspace", checkout, "--worktree", "--input", "tâche=x", "--wait"}, "[1/3] plan", "workflow resume")
	assert.Mentions(t, s.Run(t, "workflow", "show", "word"), "✓ plan", "Écris né", "awaiting_approval", "○ review")
	assert.Mentions(t, s.Run(t, "workflow", "result", "--step", "plan", "word"), "Écris né")
	unfinished([]string{"clean", "word"}, "paused")
	s.Run(t, "workflow", "resume", "word")
	unfinished([]string{"wait", "word"}, "failed at the step build", "workflow retry")
	assert.Mentions(t, s.Run(t, "workflow", "list", "--state", "failed"), "2/3 build")
	s.Run(t, "workflow", "retry", "word")
	s.Run(t, "workflow", "wait", "word")

	assert.Mentions(t, review.Request(t, 0).Last().Text, "+né")
	assert.Mentions(t, s.Run(t, "workflow", "diff", "word"), "+né")
	unfinished([]string{"clean", "word"}, "not merged")
	s.Run(t, "workflow", "merge", "word")
	s.Run(t, "workflow", "clean", "word")
	if word, err := os.ReadFile(filepath.Join(checkout, "word")); string(word) != "né\n" || len(plan.Requests()) != 1 {
		t.Errorf("merged %q (%v), having planned %d times", word, err, len(plan.Requests()))
	}
}

func TestBuiltInTemplatesRunOnEitherCLIAlone(t *testing.T) {
	t.Parallel()
	for _, provider := range scripted.Providers() {
		t.Run(string(provider), func(t *testing.T) {
			t.Parallel()
			s := suite.Start(t, suite.Options{Providers: []scripted.Provider{provider}})
			var ids []string
			for _, name := range []string{"plan-build-review", "fix-bug", "review"} {
				script := s.Model.Script(scripted.Text("done"))
				ids = append(ids, s.Run(t, "workflow", "start", name, "--workspace", t.TempDir(), "--input", "task="+script.Marker))
			}
			s.Run(t, append([]string{"workflow", "wait"}, ids...)...)
			if calls := len(s.Model.Requests()); calls != 3+3+2 {
				t.Errorf("the eight steps made %d model calls", calls)
			}
		})
	}
}

func TestWorkflowGrantsNoAuthorityOfItsOwn(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	const workflows = "/v1/bridge/workflows"
	saveTemplate(t, s, "gated", "[[steps]]\nid='a'\nprompt='x'\nexecution='inference'\napprove=true\n[[steps]]\nid='b'\nprompt='x'\nprofile='claude'")
	start := suite.Object{"template": "gated"}
	s.Do(t, http.MethodPost, workflows, s.Token(t, api.ScopeWorkflowsRun, api.ScopeInfer), start).WantError(t, api.CodeForbidden)
	codexOnly := s.Run(t, "token", "create", "codex-flows", "--scope", "workflows:run,jobs:submit", "--profile", "codex")
	s.Do(t, http.MethodPost, workflows, codexOnly, start).WantError(t, api.CodeForbidden)

	scopes := []api.Scope{api.ScopeWorkflowsRead, api.ScopeWorkflowsRun, api.ScopeJobsSubmit}
	token, stranger := s.Token(t, scopes...), s.Token(t, scopes...)
	var run, repeat api.Workflow
	s.Do(t, http.MethodPost, workflows, token, start, api.HeaderIdempotencyKey, "k").Decode(t, &run)
	s.Run(t, "template", "remove", "gated")
	s.Do(t, http.MethodPost, workflows, token, start, api.HeaderIdempotencyKey, "k").Decode(t, &repeat)
	if run.State != api.WorkflowPaused || repeat.ID != run.ID {
		t.Errorf("started %+v, then %+v", run, repeat)
	}
	s.Do(t, http.MethodGet, workflows+"/"+run.ID, stranger, nil).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, workflows+"/"+run.ID+"/resume", stranger, nil).WantError(t, api.CodeNotFound)
	assert.Mentions(t, s.Run(t, "workflow", "cancel", run.ID), "canceled")
}
