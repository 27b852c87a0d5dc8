package storage

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const twoSteps = `
[[steps]]
id = "first"
execution = "inference"
prompt = "{{input.task}}"

[[steps]]
id = "second"
execution = "inference"
approve = true
prompt = "Again: {{steps.first}}"
`

func saveTwoSteps(t *testing.T, s *suite.Suite) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(s.Home.Dir, "two.toml"), []byte(twoSteps), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Run(t, "template", "save", "two", "two.toml")
}

// startTwoSteps returns a run that waits for its second step's approval.
func startTwoSteps(t *testing.T, s *suite.Suite, task string) string {
	t.Helper()
	run := s.Run(t, "workflow", "start", "two", "--scratch", "--input", "task="+task)
	s.Try(t, "workflow", "wait", run)
	return run
}

func finishTwoSteps(t *testing.T, s *suite.Suite, run string) {
	t.Helper()
	s.Run(t, "workflow", "resume", run)
	s.Run(t, "workflow", "wait", run)
}

func TestPruneFreesOldContentAndSparesWhatIsInUse(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly(""))
	token := s.Token(t)
	chat := func(messages ...suite.Object) suite.Response {
		return s.Do(t, http.MethodPost, suite.ChatPath, token, suite.Object{"model": "bridge/claude", "messages": messages}, "Idempotency-Key", messages[len(messages)-1]["content"].(string)[:5])
	}
	opening := suite.Message("user", "a shared opening")
	old := []suite.Object{opening, suite.Message("assistant", "yes"), suite.Message("user", strings.Repeat("quince ", 150_000))}
	oldChat := chat(old...).JobID()
	script := s.Model.Script(scripted.WriteFile("quince.txt", "quince\n"), scripted.Text("Wrote about quince."))
	oldAgent := s.Run(t, "job", "submit", "--scratch", "--wait", "quince "+script.Marker)
	saveTwoSteps(t, s)
	oldRun := startTwoSteps(t, s, "quince")
	finishTwoSteps(t, s, oldRun)
	waitingRun := startTwoSteps(t, s, "medlar")
	queued := s.Run(t, "job", "submit", "--execution", "host", "still to do")

	cutoff := time.Now()
	recent := chat(opening, suite.Message("assistant", "yes"), suite.Message("user", "and then?")).JobID()
	wantMigrationToAgree(t, s)
	plan := runJSON[api.PruneReport](t, s, "prune", "--dry-run", "--before", cutoff.Format(time.RFC3339Nano))
	size := len(onDisk(s))
	wantFailure(t, s, "in the future", "prune", "--before", "2999-01-01")
	report := runJSON[api.PruneReport](t, s, "prune", "--before", cutoff.Format(time.RFC3339Nano))
	if report.Jobs != 4 || report.Workflows != 1 || report.FreedBytes < 1e6 || len(onDisk(s)) > size-1e6 || holds(s, "quince") {
		t.Errorf("after %+v, %d of %d bytes are left; the old text is there: %t", report, len(onDisk(s)), size, holds(s, "quince"))
	}
	if !plan.DryRun || plan.Jobs != report.Jobs || plan.Workflows != report.Workflows || plan.Payloads != report.Payloads || plan.FreedBytes < 1e6 {
		t.Errorf("the dry run gave %+v, and the prune %+v", plan, report)
	}
	wantMigrationToAgree(t, s)
	s.Run(t, "audit", "verify")
	s.Run(t, "audit", "export")

	for _, id := range []string{oldChat, oldAgent} {
		if job := wantState(t, s, id, api.JobSucceeded); job.Omitted != api.OmittedPruned {
			t.Errorf("the old job is %+v", job)
		}
		s.Run(t, "job", "audit", id)
		wantFailure(t, s, "pruned", "job", "result", id)
		wantFailure(t, s, "pruned", "job", "retry", id)
	}
	wantFailure(t, s, "pruned", "job", "send", oldAgent, "more")
	chat(old...).WantError(t, api.CodeInvalidState)
	s.Run(t, "job", "clean", "--force", oldAgent)
	s.Run(t, "workflow", "show", oldRun)
	wantFailure(t, s, "pruned", "workflow", "result", oldRun)

	if audit := s.Run(t, "job", "audit", "--json", recent); !strings.Contains(audit, "a shared opening") {
		t.Errorf("the recent job's record is %s", audit)
	}
	if job := wantState(t, s, queued, api.JobQueued); job.Prompt != "still to do" {
		t.Errorf("the queued job is %+v", job)
	}
	finishTwoSteps(t, s, waitingRun)

	s.WriteConfig(t, `retention = "1s"`)
	s.Run(t, "reload")
	suite.Eventually(t, "the retention to apply", func() bool { return must(s.Client.Job(t.Context(), recent)).Omitted == api.OmittedPruned })
}

func TestMetadataProfileStoresNoContent(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly("[profiles.claude]\nrecord = \"metadata\"\n"))
	token := s.Token(t)
	script := s.Model.Script(scripted.Call("quince_lookup", `{"fruit":"quince"}`), scripted.Text("A quince ", "is ripe."))
	request := suite.Chat("claude", "quince? "+script.Marker)
	request["tools"] = []suite.Object{suite.Function("quince_lookup")}
	var first struct {
		Choices []struct{ Message suite.Object }
	}
	s.Do(t, http.MethodPost, suite.ChatPath, token, request).Decode(t, &first)
	called := first.Choices[0].Message
	result := suite.Object{"role": "tool", "content": "quince: ripe", "tool_call_id": called["tool_calls"].([]any)[0].(suite.Object)["id"]}
	request["messages"] = append(request["messages"].([]suite.Object), called, result)
	answer := s.Do(t, http.MethodPost, suite.ChatPath, token, request, "Idempotency-Key", "k")
	answer.WantAnswer(t, "A quince is ripe.")
	if streamed := s.Run(t, "ask", script.Marker); streamed != "A quince is ripe." {
		t.Errorf("the streamed answer is %q", streamed)
	}
	var response struct{ ID string }
	s.Do(t, http.MethodPost, "/v1/responses", token, suite.Object{"model": "bridge/claude", "input": "quince", "instructions": "quince"}).Decode(t, &response)
	s.Do(t, http.MethodGet, "/v1/responses/"+response.ID, token, nil).WantError(t, api.CodeNotFound)

	if job := wantState(t, s, answer.JobID(), api.JobSucceeded); job.Omitted != api.OmittedUnrecorded || job.Usage.OutputTokens == 0 {
		t.Errorf("the job is %+v", job)
	}
	s.Do(t, http.MethodPost, suite.ChatPath, token, request, "Idempotency-Key", "k").WantError(t, api.CodeInvalidState)
	wantFailure(t, s, "profiles.claude.record", "job", "submit", "--execution", "inference", "quince")
	s.Run(t, "job", "retry", answer.JobID())
	wantFailure(t, s, "profiles.claude.record", "job", "wait", answer.JobID())
	s.Run(t, "audit", "verify")
	if holds(s, "quince") || !holds(s, answer.JobID()) {
		t.Error("the database holds the content, or not even the job")
	}
}

func TestResentConversationTakesDiskByItsLength(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly(""))
	// With the scheduler paused, each turn is stored as usual and costs no model call.
	s.Run(t, "scheduler", "pause")
	token := s.Token(t)
	size := func() int64 { return must(s.Client.CheckDatabase(t.Context())).Bytes }
	const turns, turnBytes = 200, 2600
	var messages []suite.Object
	sizes := []int64{size()}
	for turn := 1; turn <= turns; turn++ {
		messages = append(messages, suite.Message("user", strings.Repeat(rand.Text(), turnBytes/2/26)))
		body := suite.Object{"model": "bridge/claude", "messages": messages, "bridge": suite.Object{"background": true}}
		if response := s.Do(t, http.MethodPost, suite.ChatPath, token, body); response.Status != http.StatusAccepted {
			t.Fatal(response.Body)
		}
		messages = append(messages, suite.Message("assistant", strings.Repeat(rand.Text(), turnBytes/2/26)))
		if turn%(turns/2) == 0 {
			sizes = append(sizes, size())
		}
	}
	// Stored whole each time, the second half would take three times the first, and all of it 100 times the text.
	first, second := sizes[1]-sizes[0], sizes[2]-sizes[1]
	t.Logf("%d bytes of text took %d and then %d bytes", turns*turnBytes, first, second)
	if second > first*5/4 || first+second > 5*turns*turnBytes {
		t.Error("the database grows faster than the conversation")
	}
	if len(must(client.Collect(s.Client.Jobs(t.Context(), api.JobFilter{All: true})))) != turns {
		t.Error("not every turn is a job")
	}
}
