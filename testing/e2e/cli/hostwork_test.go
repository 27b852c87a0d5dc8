package cli

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// showing returns a host call's arguments: the claim's receipt, and more names and values in turn.
func showing(claim api.HostClaim, more ...string) suite.Object {
	arguments := suite.Object{"id": claim.JobID, "receipt": claim.Receipt}
	for pair := range slices.Chunk(more, 2) {
		arguments[pair[0]] = pair[1]
	}
	return arguments
}

// claimWork waits until the host is offered a job whose prompt holds marker, and claims it.
func claimWork(t *testing.T, host *session, marker string) api.HostClaim {
	t.Helper()
	var id string
	suite.Eventually(t, "the job is offered", func() bool {
		for _, job := range call[api.List[api.Job]](t, host, "bridge_host_list", suite.Object{}).Data {
			if strings.Contains(job.Prompt, marker) {
				id = job.ID
			}
		}
		return id != ""
	})
	return call[api.HostClaim](t, host, "bridge_host_claim", suite.Object{"id": id})
}

func wantHostJob(t *testing.T, s *suite.Suite, id string, want api.JobState) api.Job {
	t.Helper()
	job, err := s.Client.Job(t.Context(), id)
	if err != nil || job.State != want {
		t.Fatalf("the job is %s (%v), want %s", job.State, err, want)
	}
	return job
}

func TestHostStopsOnlyByItsOwnAcknowledgment(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	host, rival := open(t, overStdio(s)), open(t, overStdio(s))
	id := s.Run(t, "job", "submit", "--execution", "host", "Sort the inbox")
	job := suite.Object{"id": id}
	wantRefusal(t, open(t, overHTTP(s, s.Token(t, api.ScopeOwner))), "bridge_host_claim", job, api.CodeForbidden)
	wantRefusal(t, open(t, overStdio(s, "--profile", "claude")), "bridge_host_claim", job, api.CodeForbidden)

	first := claimWork(t, host, "Sort the inbox")
	if again := call[api.HostClaim](t, host, "bridge_host_claim", job); first.Prompt != "Sort the inbox" || again.Receipt != first.Receipt {
		t.Errorf("claimed %+v, then %+v", first, again)
	}
	wantRefusal(t, rival, "bridge_host_claim", job, api.CodeInvalidState)
	wantRefusal(t, host, "bridge_host_acknowledge", showing(first), api.CodeInvalidState)

	s.Run(t, "job", "pause", id)
	if status := call[api.HostStatus](t, host, "bridge_host_progress", showing(first, "text", "half sorted")); !status.Stop {
		t.Errorf("the host is not asked to stop: %+v", status)
	}
	wantRefusal(t, rival, "bridge_host_acknowledge", suite.Object{"id": id, "receipt": "guess"}, api.CodeStaleFence)
	wantHostJob(t, s, id, api.JobPauseRequested)
	call[api.HostStatus](t, host, "bridge_host_acknowledge", showing(first))
	wantHostJob(t, s, id, api.JobPaused)

	s.Run(t, "job", "resume", id)
	second := call[api.HostClaim](t, rival, "bridge_host_claim", job)
	wantRefusal(t, host, "bridge_host_complete", showing(first, "text", "late"), api.CodeStaleFence)
	s.Run(t, "job", "cancel", id)
	wantHostJob(t, s, id, api.JobCancelRequested)
	call[api.HostStatus](t, rival, "bridge_host_acknowledge", showing(second))
	wantHostJob(t, s, id, api.JobCanceled)

	s.Run(t, "job", "send", id, "Only the unread")
	third := call[api.HostClaim](t, host, "bridge_host_claim", job)
	call[api.HostStatus](t, host, "bridge_host_complete", showing(third, "text", "Sorted."))
	if got := s.Run(t, "job", "result", id); got != "Sorted." || third.Prompt != "Only the unread" || third.FirstPrompt != first.Prompt {
		t.Errorf("the result is %q, after the claim %+v", got, third)
	}
	if watched := s.Run(t, "job", "watch", id); !strings.Contains(watched, "half sorted") {
		t.Errorf("the progress is missing from:\n%s", watched)
	}
}

func TestWaitingCallerGetsTheHostsValidatedAnswer(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	host, token := open(t, overStdio(s)), s.Token(t, api.ScopeJobsSubmit)
	ask := func(prompt string) (api.HostClaim, <-chan suite.Response) {
		body := suite.Chat("codex", prompt)
		body["bridge"], body["tools"] = suite.Object{"execution": "host"}, []any{suite.Function("weigh")}
		answered := make(chan suite.Response, 1)
		go func() {
			response, _ := s.Fetch(t.Context(), http.MethodPost, "/v1/chat/completions", token, body) // a failure shows as no status
			answered <- response
		}()
		return claimWork(t, host, prompt), answered
	}
	wantFailure := func(response suite.Response, code api.Code) {
		t.Helper()
		if response.Status < http.StatusBadRequest || !strings.Contains(response.Body, `"code":"`+string(code)) {
			t.Errorf("the caller got %d %s, want %s", response.Status, response.Body, code)
		}
	}
	const undeclared = `{"text":"","calls":[{"name":"eat","arguments":"{}"}]}`

	claim, answered := ask("Weigh a quince")
	wantRefusal(t, host, "bridge_host_complete", showing(claim, "text", undeclared), api.CodeInvalidRequest)
	call[api.HostStatus](t, host, "bridge_host_complete", showing(claim, "text", strings.Replace(undeclared, "eat", "weigh", 1)))
	if body := (<-answered).Body; !strings.Contains(body, `"finish_reason":"tool_calls"`) || !strings.Contains(body, `"name":"weigh"`) {
		t.Errorf("the caller got %s", body)
	}

	claim, answered = ask("Weigh a medlar")
	for range 2 {
		wantRefusal(t, host, "bridge_host_complete", showing(claim, "text", undeclared), api.CodeInvalidRequest)
	}
	wantFailure(<-answered, api.CodeInvalidModelOutput)

	claim, answered = ask("Weigh a rowan")
	call[api.HostStatus](t, host, "bridge_host_complete", showing(claim, "error", "no scales"))
	wantFailure(<-answered, api.CodeHostFailed)
}

func TestClaimOutlivesTheDaemonButNotItsHost(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
	stays, leaves := open(t, overStdio(s)), open(t, overStdio(s))
	s.Run(t, "job", "submit", "--execution", "host", "kept")
	s.Run(t, "job", "submit", "--execution", "host", "dropped")
	kept, dropped := claimWork(t, stays, "kept"), claimWork(t, leaves, "dropped")

	s.Kill(t, suite.Daemon)
	if err := leaves.Close(); err != nil {
		t.Fatal(err)
	}
	if job, err := s.Client.WaitJob(t.Context(), dropped.JobID); job.State != api.JobInterrupted {
		t.Errorf("the dropped job is %s (%v)", job.State, err)
	}
	call[api.HostStatus](t, stays, "bridge_host_complete", showing(kept, "text", "done"))
	if job := wantHostJob(t, s, kept.JobID, api.JobSucceeded); job.AttemptCount != 1 {
		t.Errorf("the kept job took %d attempts", job.AttemptCount)
	}
}

func TestHostDoesAStepOfAWorkflow(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	host, next := open(t, overStdio(s)), s.Model.Script(scripted.Text("Noted."))
	saveTemplate(t, s, "hosted", "[[steps]]\nid='pick'\nexecution='host'\nprompt='Pick a pear'\n"+
		"[[steps]]\nid='note'\nexecution='inference'\nprompt='"+next.Marker+" {{steps.pick}}'")
	id := s.Run(t, "workflow", "start", "hosted", "--scratch")
	call[api.HostStatus](t, host, "bridge_host_complete", showing(claimWork(t, host, "Pick a pear"), "text", "A Comice."))
	s.Run(t, "workflow", "wait", id)
	if !next.Request(t, 0).Contains("A Comice.") {
		t.Error("the next step was not given the host's answer")
	}
}
