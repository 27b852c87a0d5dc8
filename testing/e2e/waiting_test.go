package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestQueuedJobsWaitForAMissingCLIAndAMissingProfile(t *testing.T) {
	t.Parallel()
	const config = "[profiles.work]\nprovider = \"claude\"\nconcurrency = 1\n"
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}, Config: config})
	s.Run(t, "scheduler", "pause")
	first, second := submitAgent(t, s, "--profile", "work", "--scratch", "one"), submitAgent(t, s, "--profile", "work", "--scratch", "two")

	s.WriteConfig(t, strings.Replace(config, "work", "other", 1))
	assert.Mentions(t, s.Try(t, "reload").Stderr, "queued jobs (2) wait for the profile work")
	s.WriteConfig(t, config)
	s.Run(t, "reload")

	cli := s.Home.Executable(scripted.Claude)
	assert.NoError(t, os.Rename(cli, cli+".old"))
	s.Run(t, "scheduler", "resume")
	suite.Eventually(t, "the first job to meet the missing CLI", func() bool { return strings.Contains(first.run("show"), "not_installed") })
	assert.Mentions(t, second.run("show"), "queued")
	assert.Mentions(t, s.Run(t, "status"), "the profile work is paused")

	assert.NoError(t, os.Rename(cli+".old", cli))
	first.run("resume")
	first.settles(api.JobSucceeded)
	second.settles(api.JobSucceeded)
}

func TestASubscriptionsQuotaSparesAProfileThatMayBeBilled(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{
		Providers: []scripted.Provider{scripted.Claude}, Config: "[profiles.paid]\nprovider = \"claude\"\nallow_api_billing = true\n",
	})
	token := s.Token(t)
	s.Ask(t, token, "claude", s.Model.Script(scripted.UsageLimit(time.Now().Add(time.Hour))).Marker).WantError(t, api.CodeQuotaExceeded)
	s.Ask(t, token, "paid", s.Model.Script(scripted.Text("paid for")).Marker).WantAnswer(t, "paid for")
	s.Ask(t, token, "claude", "hello").WantError(t, api.CodeQuotaExceeded)
}

func TestAnAgentsAnswerIsHeldToItsRequestOnce(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Claude))
	token := s.Token(t, api.ScopeInfer, api.ScopeJobsSubmit)
	ask := func(said string) suite.Response {
		return s.Do(t, http.MethodPost, "/v1/responses", token, suite.Object{
			"model": "bridge/claude", "input": s.Model.Script(scripted.Prose(said)).Marker, "bridge": suite.Object{"execution": "agent"},
			"tools": []suite.Object{{"type": "function", "name": "add", "parameters": suite.Object{"type": "object"}}}, "tool_choice": "required",
		})
	}
	var first, again struct {
		ID     string
		Output []struct {
			CallID string `json:"call_id"`
		}
	}
	answer := ask(`{"text":"","calls":[{"name":"add","arguments":"{}"}]}`)
	answer.Decode(t, &first)
	s.Do(t, http.MethodGet, "/v1/responses/"+first.ID, token, nil).Decode(t, &again)
	if len(first.Output) != 1 || first.Output[0] != again.Output[0] {
		t.Fatalf("the call is %+v, and on a second read %+v: %s", first, again, answer.Body)
	}
	s.Do(t, http.MethodPost, "/v1/responses", token, suite.Object{
		"model": "bridge/claude", "previous_response_id": first.ID,
		"input": []suite.Object{{"type": "function_call_output", "call_id": first.Output[0].CallID, "output": "3"}},
	}).Decode(t, new(json.RawMessage))

	if job, err := s.Client.Job(t.Context(), ask("No call, just words.").JobID()); err != nil || job.State != api.JobFailed {
		t.Errorf("a job that broke its request is %s (%v)", job.State, err)
	}
}

func TestARunWhoseTokenIsRevokedPausesForTheOwner(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Claude))
	putFile(t, filepath.Join(s.Home.Dir, "two.toml"), "[[steps]]\nid = \"a\"\nprompt = \"{{input.task}}\"\n[[steps]]\nid = \"b\"\nprompt = \"more\"\n")
	s.Run(t, "template", "save", "two", "two.toml")
	token, err := s.Client.CreateToken(t.Context(), api.CreateToken{Name: "app", Scopes: []api.Scope{api.ScopeWorkflowsRun, api.ScopeJobsSubmit}})
	assert.NoError(t, err)
	release := make(chan struct{})
	script := s.Model.Script(scripted.Hold(release).Then(scripted.Text("done")))
	var run api.Workflow
	s.Do(t, http.MethodPost, "/v1/bridge/workflows", token.Secret, api.StartWorkflow{Template: "two", Inputs: map[string]string{"task": script.Marker}}).Decode(t, &run)
	script.Request(t, 0)
	s.Run(t, "token", "revoke", "app")
	close(release)

	run, err = s.Client.WaitWorkflow(t.Context(), run.ID)
	if err != nil || run.Pause == nil || run.Pause.Reason != "authority" || run.Steps[1].JobID != "" {
		t.Fatalf("the run is %+v (%v)", run, err)
	}
	s.Run(t, "workflow", "resume", run.ID)
	s.Run(t, "workflow", "wait", run.ID)
}
