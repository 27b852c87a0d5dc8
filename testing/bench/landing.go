package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

const (
	landingJobs = 16
	checkTurns  = 21
	// newModule makes a Go module with one test, among 1,000 other files.
	newModule = `git config --global user.name Tester; git config --global user.email tester@example.test
		git init -q -b main .; mkdir notes; for n in $(seq 1000); do echo $n > notes/$n; done
		printf 'module example.test/app\n' > go.mod
		printf 'package app\nimport "testing"\nfunc TestNothing(*testing.T) {}\n' > app_test.go
		git add .; git commit -qm Start`
)

func (r *rig) landing(ctx context.Context) error {
	var rows []table.Row
	for _, c := range []struct {
		name     string
		bad, max int
	}{{"all pass", -1, 2}, {"the first is bad", 0, 10}, {"the eleventh is bad", 10, 10}} {
		runs, took, err := r.landBatch(ctx, c.bad)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		rows = append(rows, table.Row{c.name, runs, showMillis(took)})
		r.atMost(fmt.Sprintf("runs of the check for %d jobs, %s", landingJobs, c.name), "%.0f", float64(runs), float64(c.max))
	}
	printTable(table.Row{"", "runs of the check", "until all have landed"}, rows)
	return r.checkOverhead(ctx)
}

func (r *rig) sh(ctx context.Context, dir, script string) (string, error) {
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, r.suite.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (r *rig) newCheckout(ctx context.Context) (api.Place, error) {
	dir, err := r.sh(ctx, r.suite.Home.Dir, `cd "$(mktemp -dp .)"; `+newModule+"; pwd")
	return api.Place{Workspace: dir, Worktree: true}, err
}

// agent scripts a model that runs a command in each turn, and notes when it gave its last answer.
func (r *rig) agent(command string, answered *atomic.Pointer[time.Time]) string {
	return r.suite.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if request.Last().Role != scripted.Returned {
			return scripted.Shell(command)
		}
		answered.Store(new(time.Now()))
		return scripted.Text(answer)
	}).Marker
}

func (r *rig) succeeds(ctx context.Context, job api.Job, err error) error {
	if err == nil {
		job, err = r.suite.Client.WaitJob(ctx, job.ID)
	}
	if err == nil && job.State != api.JobSucceeded {
		err = fmt.Errorf("%s is %s: %w", job.ID, job.State, job.Error)
	}
	return err
}

// landBatch lands finished jobs with one command. The bad one passes alone, and fails with what the branch has gained since.
func (r *rig) landBatch(ctx context.Context, bad int) (runs int, took time.Duration, _ error) {
	place, err := r.newCheckout(ctx)
	request := api.SubmitJob{Place: place, Group: filepath.Base(place.Workspace), Checking: api.Checking{Check: api.Shell("! test -e gained -a -e job-bad"), Repairs: new(0)}}
	for n := 0; n < landingJobs && err == nil; n++ {
		name := strconv.Itoa(n)
		if n == bad {
			name = "bad"
		}
		request.Prompt = r.agent("touch job-"+name, new(atomic.Pointer[time.Time]))
		job, refusal := r.suite.Client.SubmitJob(ctx, request)
		err = r.succeeds(ctx, job, refusal)
	}
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	landed, err := r.sh(ctx, place.Workspace, fmt.Sprintf("touch gained; git add gained; git commit -qm Gain; %q job land --group %s >/dev/null 2>&1 || true; ls job-*",
		filepath.Join(r.suite.Bin, "firefly"), request.Group))
	took = time.Since(start)
	want := landingJobs
	if bad >= 0 {
		want--
	}
	if err != nil || len(strings.Fields(landed)) != want || strings.Contains(landed, "bad") {
		return 0, 0, errors.Join(err, fmt.Errorf("the branch has %q", landed))
	}
	runs, err = r.countTrials(ctx, request.Group)
	return runs, took, err
}

// countTrials reads from the audit trail how often the queue ran a group's check.
func (r *rig) countTrials(ctx context.Context, group string) (int, error) {
	trials := map[string]bool{}
	jobs, err := client.Collect(r.suite.Client.Jobs(ctx, api.JobFilter{Group: group}))
	for _, job := range jobs {
		for entry, err := range r.suite.Client.JobAudit(ctx, job.ID) {
			if err != nil {
				return 0, err
			}
			var detail struct{ Trial string }
			if entry.Kind == "check.run" && json.Unmarshal(entry.Detail, &detail) == nil && detail.Trial != "" {
				trials[detail.Trial] = true
			}
		}
	}
	return len(trials), err
}

// checkOverhead times turns from the model's answer to the job's end, with and without a check, beside the bare command.
func (r *rig) checkOverhead(ctx context.Context) error {
	golang, lookErr := exec.LookPath("go")
	place, err := r.newCheckout(ctx)
	if err := errors.Join(lookErr, err); err != nil {
		return err
	}
	command := fmt.Sprintf("%q test ./...", golang)
	var answered atomic.Pointer[time.Time]
	var jobs [2]api.Job
	var turns [2][]time.Duration
	var bare []time.Duration
	for turn := range 1 + checkTurns { // the first fills the caches
		for i, check := range []api.Command{{}, api.Shell(command)} {
			prompt := r.agent("echo more >> notes/1", &answered)
			if turn == 0 {
				jobs[i], err = r.suite.Client.SubmitJob(ctx, api.SubmitJob{Prompt: prompt, Place: place, Checking: api.Checking{Check: check}})
			} else {
				_, err = r.suite.Client.SendJobMessage(ctx, jobs[i].ID, api.SendJobMessage{Prompt: prompt})
			}
			if err := r.succeeds(ctx, jobs[i], err); err != nil {
				return err
			}
			turns[i] = append(turns[i], time.Since(*answered.Load()))
		}
		start := time.Now()
		if _, err := r.sh(ctx, place.Workspace, command); err != nil {
			return err
		}
		bare = append(bare, time.Since(start))
	}
	without, with, alone := median(turns[0][1:]), median(turns[1][1:]), median(bare[1:])
	printTable(table.Row{"go test alone", "end of a turn", "the same with the check"}, []table.Row{{showMillis(alone), showMillis(without), showMillis(with)}})
	r.atMost("added to a check", "%.0f ms", millis(with-without-alone), 100)
	return nil
}
