//go:build system

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestNothingIsLostOrRepeatedUnderFaults(t *testing.T) {
	w := newWorld(t)
	w.endure(w.prepareLoad(), "job succeeded", "inference answered", "message read")
	w.checkJobs()
	w.checkLedger()
	w.checkMessages()
	w.checkRemains()
}

// prepareLoad returns the kinds of work. Each does one piece to its end, and checks it.
func (w *world) prepareLoad() []func(round int) {
	token, checkout := w.Token(w.t), w.newBranch(w.Suite, "app")
	insist(w, "save the template", func(ctx context.Context) (api.Template, error) {
		return w.Client.SaveTemplate(ctx, api.SaveTemplate{Name: "three", Source: `steps = [
			{id = "first", profile = "codex", prompt = "{{input.first}}"},
			{id = "second", profile = "claude", prompt = "{{input.second}}"},
			{id = "third", profile = "codex", execution = "inference", prompt = "{{input.third}}"},
		]`})
	})
	near, far := w.prepareBus()
	return []func(int){
		func(round int) { w.job(fmt.Sprint("scratch-", round), "codex", api.Place{}) },
		func(round int) {
			w.job(fmt.Sprint("worktree-", round), "claude", checkout.place)
		},
		func(round int) { w.job(fmt.Sprint("remote-", round), "codex", api.Place{Node: w.far.Name}) },
		func(round int) { w.workflow(fmt.Sprint("workflow-", round)) },
		func(round int) { w.inference(token, string(scripted.Providers()[round%2])) },
		func(round int) { w.message(nil, []*member{near, far}[round%2], round) },
		func(round int) { w.message(near, far, round) },
		func(round int) { w.message(far, near, round) },
	}
}

// task scripts an agent that runs one command with an effect, and then answers with the name.
func (w *world) task(name string) string {
	command := fmt.Sprintf("echo ran >>%s; echo %s >result; sleep 1", filepath.Join(w.effects, name), name)
	return w.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if len(request.Texts(scripted.Returned)) == 0 {
			return scripted.Shell(command)
		}
		return scripted.Text(name)
	}).Marker
}

func (w *world) job(name, profile string, place api.Place) {
	request := api.SubmitJob{Name: name, Profile: profile, Prompt: w.task(name), Place: place}
	if job := w.submit(request); job.ID != "" {
		w.checkAgentJob(name, job.ID)
	}
}

// checkAgentJob accepts nothing but success, or a failure that a fault excuses.
func (w *world) checkAgentJob(name, id string) {
	job := w.settle(id)
	attempts := w.attempts(id)
	calls := insist(w, "list the tool calls of "+id, func(ctx context.Context) ([]api.ToolCall, error) {
		return client.Collect(w.Client.JobTools(ctx, id))
	})
	runs := len(witnessed(filepath.Join(w.effects, name)))
	switch {
	case len(attempts) != 1 || runs > 1 || len(calls) > 1:
	case job.State == api.JobSucceeded && runs == 1 && len(calls) == 1 && job.Result.Text == name:
		w.count("job succeeded")
		return
	case w.excuse(job, attempts[0]):
		return
	}
	w.t.Errorf("%s (%s) is %s after %d attempts, %d runs of its command and %d audited calls: %+v %v %+v",
		name, id, job.State, len(attempts), runs, len(calls), job.Result, job.Error, job.Pause)
}

func (w *world) workflow(name string) {
	request := api.StartWorkflow{Template: "three", Name: name, Inputs: map[string]string{
		"first": w.task(name + "-first"), "second": w.task(name + "-second"), "third": w.Model.Script(scripted.Text(name)).Marker,
	}}
	started := insist(w, "start "+name, func(ctx context.Context) (api.Workflow, error) {
		return w.Client.StartWorkflow(ctx, request, client.IdempotencyKey(name))
	})
	if started.ID == "" {
		return
	}
	run := insist(w, "wait for "+name, func(ctx context.Context) (api.Workflow, error) { return w.Client.WaitWorkflow(ctx, started.ID) })
	for _, step := range run.Steps {
		if step.Execution == api.ExecutionAgent && step.JobID != "" {
			w.checkAgentJob(name+"-"+step.ID, step.JobID)
		}
		// A run goes on for exactly as long as its steps succeed.
		if step.JobID == "" || w.settle(step.JobID).State != api.JobSucceeded {
			if run.State != api.WorkflowFailed || run.Step != step.ID || step.JobID == "" {
				w.t.Errorf("%s is %s at %s, with the steps %+v", name, run.State, run.Step, run.Steps)
			}
			w.count("workflow waits for a retry")
			return
		}
	}
	if run.State != api.WorkflowSucceeded || run.Result.Text != name {
		w.t.Errorf("%s is %s, though each step succeeded", name, run.State)
	}
	w.count("workflow succeeded")
}

// inference may fail, as its worker ends with the daemon and the spawner. What it
// answers must be its own, and what it was told must be what is recorded.
func (w *world) inference(token, profile string) {
	time.Sleep(retryPause)
	script := w.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		return scripted.Delay(retryPause).Then(scripted.Text("re " + request.Last().Text))
	})
	response, err := w.Fetch(context.Background(), http.MethodPost, suite.ChatPath, token, suite.Chat(profile, script.Marker))
	if err != nil || response.JobID() == "" {
		w.count("inference not admitted, or cut off")
		return
	}
	job, answered := w.settle(response.JobID()), response.Status == http.StatusOK
	switch {
	case answered && (job.State != api.JobSucceeded || job.Result.Text != "re "+script.Marker || !strings.Contains(response.Body, script.Marker)):
		w.t.Errorf("the answer was %s, and the job is %s with %+v", response.Body, job.State, job.Result)
	case answered:
		w.count("inference answered")
	default:
		var refusal api.ErrorResponse
		if json.Unmarshal([]byte(response.Body), &refusal) != nil || refusal.Error == nil ||
			!slices.Contains(lostWorker, refusal.Error.Code) && !w.wasFull(job.CreatedAt, job.EndedAt) {
			w.t.Errorf("inference on %s failed with %d %s", profile, response.Status, response.Body)
		}
		w.count("inference failed")
	}
}

// lostWorker are the ways in which inference may say that it met a fault.
var lostWorker = []api.Code{api.CodeWorkerFailed, api.CodeUnavailable, api.CodeJobInterrupted}

// checkJobs runs once all work has settled.
func (w *world) checkJobs() {
	t := w.t
	names := map[string]bool{}
	for _, job := range w.jobs() {
		if job.Execution == api.ExecutionAgent && job.WorkflowID == "" && names[job.Name] {
			t.Errorf("the job %s was admitted twice", job.Name)
		}
		names[job.Name] = true
		if settled := w.settle(job.ID); settled.AttemptCount > 1 && job.Execution == api.ExecutionAgent {
			t.Errorf("the job %s had %d attempts", job.ID, settled.AttemptCount)
		}
	}
}

// checkLedger holds each job's usage against what the model reported for it, and the ledger against all of them.
func (w *world) checkLedger() {
	var recorded, reported, unknown int64
	for _, job := range w.jobs() {
		own := w.Model.Reported(scripted.Markers(job.Prompt)[0])
		recorded, reported = recorded+job.Usage.Total(), reported+own
		if job.Usage.Partial {
			unknown++
		} else if job.Usage.Total() != own {
			w.t.Errorf("%s (%s, %v) has used %+v, and the model reported %d tokens", job.ID, job.State, job.Error, job.Usage, own)
		}
	}
	ledger := insist(w, "read the ledger", func(ctx context.Context) (api.UsageReport, error) { return w.Client.Usage(ctx, api.UsageFilter{}) }).Total
	if ledger.Usage.Total() != recorded || ledger.Unknown != unknown {
		w.t.Errorf("the ledger has %+v; the jobs have %d tokens, and %d of them are unknown", ledger, recorded, unknown)
	}
	w.t.Logf("the model reported %d tokens; the ledger has %d, with %d of %d requests unknown", reported, recorded, unknown, ledger.Requests)
}
