//go:build system

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	// patience bounds how long any one piece of work may be held up.
	patience   = 4 * time.Minute
	retryPause = 200 * time.Millisecond
)

// prepareLoad returns the kinds of work. Each does one piece to its end, and checks it.
func (w *world) prepareLoad() []func(round int) {
	token, checkout := w.Token(w.t), w.newCheckout()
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
			w.job(fmt.Sprint("worktree-", round), "claude", api.Place{Workspace: checkout, Worktree: true})
		},
		func(round int) { w.job(fmt.Sprint("remote-", round), "codex", api.Place{Node: w.far.Name}) },
		func(round int) { w.workflow(fmt.Sprint("workflow-", round)) },
		func(round int) { w.inference(token, string(scripted.Providers()[round%2])) },
		func(round int) { w.message(nil, []*member{near, far}[round%2], round) },
		func(round int) { w.message(near, far, round) },
		func(round int) { w.message(far, near, round) },
	}
}

// insist repeats a call for as long as the service says that it is unavailable, as a careful client would.
func insist[T any](w *world, what string, call func(context.Context) (T, error)) T {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		answer, err := call(ctx)
		if err == nil {
			return answer
		}
		if !api.HasCode(err, api.CodeUnavailable) || ctx.Err() != nil {
			w.t.Errorf("%s: %v (%s)", what, err, api.AsError(err).Code)
			return answer
		}
		time.Sleep(retryPause)
	}
}

func (w *world) newCheckout() string {
	dir := filepath.Join(w.Home.Dir, "project")
	create := exec.CommandContext(w.t.Context(), "sh", "-ec", `git config --global user.name Tester; git config --global user.email tester@example.test
		git init -q "$0"; git -C "$0" commit -q --allow-empty -m start`, dir)
	create.Env = w.Env
	if output, err := create.CombinedOutput(); err != nil {
		w.t.Fatalf("%v: %s", err, output)
	}
	return dir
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

func (w *world) settle(id string) api.Job {
	return insist(w, "wait for "+id, func(ctx context.Context) (api.Job, error) { return w.Client.WaitJob(ctx, id) })
}

func (w *world) job(name, profile string, place api.Place) {
	request := api.SubmitJob{Name: name, Profile: profile, Prompt: w.task(name), Place: place}
	job := insist(w, "submit "+name, func(ctx context.Context) (api.Job, error) {
		return w.Client.SubmitJob(ctx, request, client.IdempotencyKey(name))
	})
	if job.ID != "" {
		w.checkAgentJob(name, job.ID)
	}
}

// checkAgentJob accepts nothing but success, unless the job's own worker was
// killed, or the disk was full under the CLI or git, which do not wait for room.
func (w *world) checkAgentJob(name, id string) {
	job := w.settle(id)
	attempts := insist(w, "list the attempts of "+id, func(ctx context.Context) ([]api.Attempt, error) {
		return client.Collect(w.Client.JobAttempts(ctx, id))
	})
	calls := insist(w, "list the tool calls of "+id, func(ctx context.Context) ([]api.ToolCall, error) {
		return client.Collect(w.Client.JobTools(ctx, id))
	})
	effect, _ := os.ReadFile(filepath.Join(w.effects, name))
	runs := strings.Count(string(effect), "ran")
	switch {
	case len(attempts) != 1 || runs > 1 || len(calls) > 1:
	case job.State == api.JobSucceeded && runs == 1 && len(calls) == 1 && job.Result.Text == name:
		w.count("job succeeded")
		return
	case (job.State == api.JobInterrupted || job.State == api.JobFailed) && w.wasKilled(attempts[0]):
		w.count("job " + string(job.State) + " with its worker")
		return
	case job.State == api.JobFailed && job.Node != w.far.Name && w.metFullDisk(job):
		w.t.Logf("%s met the full disk: %v", name, job.Error)
		w.count("job failed on the full disk")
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
			!slices.Contains(lostWorker, refusal.Error.Code) && !w.metFullDisk(job) {
			w.t.Errorf("inference on %s failed with %d %s", profile, response.Status, response.Body)
		}
		w.count("inference failed")
	}
}

// lostWorker are the ways in which inference may say that it met a fault.
var lostWorker = []api.Code{api.CodeWorkerFailed, api.CodeUnavailable, api.CodeJobInterrupted}
