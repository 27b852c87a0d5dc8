//go:build system

package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// witnessedGraph has a branch, a loop of two rounds, a fan-out and forks. Each of its jobs writes its name down
// when it begins, so that the test need not take Firefly's word for what ran.
const witnessedGraph = `
[[steps]]
id = "list"
profile = "landing"
run = "xargs echo >> ~/checked/log; seq 3"
stdin = "{{input.name}} list"

[[steps]]
id = "aside"
needs = []
profile = "landing"
run = "xargs echo >> ~/checked/log; sleep 0.3"
stdin = "{{input.name}} aside"

[[steps]]
id = "each"
needs = ["list"]
each = "steps.list"
fork = "merge"
profile = "landing"
run = "read -r name item last; echo $name each$item$last >> ~/checked/log; sleep 0.3; echo $name > file$item$last"
stdin = "{{input.name}} {{each.item}} {{last.decide}}"

[[steps]]
id = "decide"
profile = "landing"
run = "read -r name last; echo $name decide$last >> ~/checked/log; test -z \"$last\" && echo again || echo stop"
stdin = "{{input.name}} {{last.decide}}"
choices = ["again", "stop"]
repeat = { from = "each", until = "stop", max = 2 }

[[steps]]
id = "end"
needs = ["aside", "decide"]
profile = "landing"
run = "xargs echo >> ~/checked/log; cat file* | wc -l"
stdin = "{{input.name}} end"
`

var witnessedJobs = strings.Fields("list aside each1 each2 each3 decide each1again each2again each3again decideagain end")

func TestNoStepItemRoundOrDueTimeIsSkippedOrRepeated(t *testing.T) {
	w := newWorld(t)
	near, far := w.newBranch(w.Suite, "app"), w.newBranch(w.far.Suite, "app")
	insist(w, "save the template", func(ctx context.Context) (api.Template, error) {
		return w.Client.SaveTemplate(ctx, api.SaveTemplate{Name: "graph", Source: witnessedGraph})
	})
	w.endure([]func(int){
		func(round int) { near.graph(fmt.Sprint("near-", round)) },
		func(round int) { far.graph(fmt.Sprint("far-", round)) },
		func(round int) { near.mirrored().graph(fmt.Sprint("mirrored-", round)) },
	}, "graph succeeded", "graph succeeded on the node", "graph succeeded from a mirror")
	w.checkRemains()
}

// graph has a schedule start a run, and retries that until it has succeeded.
func (b branch) graph(name string) {
	run := b.startBySchedule(name)
	for id, tries := run, 0; id != ""; tries++ {
		run := insist(b.world, "wait for "+name, func(ctx context.Context) (api.Workflow, error) { return b.Client.WaitWorkflow(ctx, id) })
		if run.State != api.WorkflowFailed || tries == 20 {
			b.checkGraph(name, run)
			return
		}
		b.count("graph retried after " + string(run.Error.Code))
		if run.Error.Code != api.CodeJobInterrupted {
			b.t.Logf("%s is retried after: %v", name, run.Error)
		}
		time.Sleep(time.Second)
		_, _ = b.Client.RetryWorkflow(context.Background(), id) // the next wait shows whether this took effect
	}
}

func (b branch) startBySchedule(name string) (runID string) {
	request := api.CreateSchedule{Name: name, Workflow: &api.StartWorkflow{Template: "graph", Inputs: map[string]string{"name": name}, Place: b.place}}
	schedule := insist(b.world, "schedule "+name, func(ctx context.Context) (api.Schedule, error) {
		if made, err := b.Client.Schedule(ctx, name); !api.HasCode(err, api.CodeNotFound) {
			return made, err
		}
		request.At = time.Now().Add(time.Second)
		made, err := b.Client.CreateSchedule(ctx, request)
		if api.HasCode(err, api.CodeInvalidRequest) && time.Now().After(request.At) || api.HasCode(err, api.CodeGitFailed) {
			err = api.Errorf(api.CodeUnavailable, "%v", err)
		}
		return made, err
	})
	for id := schedule.ID; id != "" && len(schedule.Starts) == 0 && time.Since(schedule.CreatedAt) < patience; time.Sleep(retryPause) {
		schedule = insist(b.world, "show "+name, func(ctx context.Context) (api.Schedule, error) { return b.Client.Schedule(ctx, id) })
	}
	if len(schedule.Starts) != 1 || schedule.Starts[0].WorkID == "" {
		b.t.Errorf("the schedule %s is %+v", name, schedule)
		return ""
	}
	return schedule.Starts[0].WorkID
}

// checkGraph accepts that a job began once for each of its attempts. Only the test's own retry makes a second attempt.
func (b branch) checkGraph(name string, run api.Workflow) {
	if run.State != api.WorkflowSucceeded || run.Result.Text != "6" {
		b.t.Errorf("%s is %s with %+v: %v", name, run.State, run.Result, run.Error)
		return
	}
	attempts := map[string]int{}
	note := func(witness string, round int, jobID string) {
		if round == 2 {
			witness += "again"
		}
		if jobID != "" {
			attempts[witness] = b.settle(jobID).AttemptCount
		}
	}
	for _, step := range slices.Concat(run.Steps, run.EarlierRounds) {
		note(step.ID, step.Round, step.JobID)
	}
	for _, item := range run.Items {
		note(item.Step+item.Item, item.Round, item.JobID)
	}
	log := b.log()
	for _, witness := range witnessedJobs {
		if began := log[name+" "+witness]; began < 1 || began > attempts[witness] {
			b.t.Errorf("%s began %d times in %s, whose job had %d attempts", witness, began, name, attempts[witness])
		}
	}
	b.count("graph succeeded" + b.where())
}
