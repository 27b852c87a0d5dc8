//go:build system

package faults

import (
	"context"
	"fmt"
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

// witnessedCheck fails on a file named bad, and on both files of a pair. It writes down each
// set of files that passes, so that the test need not take Firefly's word for it.
const witnessedCheck = `sleep 0.5; test ! -e bad
	for left in *.left; do test ! -e "${left%.left}.right"; done
	echo "passed: $(echo $(LC_ALL=C ls))" >> ~/checked/log`

// branch is the main branch of a checkout, on the controller or on the node.
type branch struct {
	*world
	machine *suite.Suite
	place   api.Place
}

func TestNothingLandsTwiceUntestedOrUnrecorded(t *testing.T) {
	w := newWorld(t)
	near, far := w.newBranch(w.Suite, ""), w.newBranch(w.far.Suite, w.far.Name)
	w.target = "-check"
	w.endure([]func(int){
		func(round int) { near.land(fmt.Sprint("left-", round), fmt.Sprint(round, ".left")) },
		func(round int) { near.land(fmt.Sprint("right-", round), fmt.Sprint(round, ".right")) },
		func(round int) { near.land(fmt.Sprint("mended-", round), "bad") },
		func(round int) { far.land(fmt.Sprint("remote-", round), "") },
	})
	near.checkHistory()
	far.checkHistory()
	w.checkRemains("landed", "landed after a repair", "landed on the node", "kill shim")
}

func (w *world) newBranch(machine *suite.Suite, node string) branch {
	machine.Shell(w.t, machine.Home.Dir, `git config --global user.name Tester; git config --global user.email tester@example.test
		mkdir checked; git init -q -b main app; git -C app commit -q --allow-empty -m start`)
	return branch{w, machine, api.Place{Node: node, Workspace: filepath.Join(machine.Home.Dir, "app"), Worktree: true}}
}

func (b branch) sh(script string) string { return b.machine.Shell(b.t, b.place.Workspace, script) }

// land takes one job to the branch. Its agent adds a file of the job's name and one more, which any repair removes.
func (b branch) land(name, risky string) {
	script := b.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		switch last := request.Last(); {
		case last.Role == scripted.Returned:
			return scripted.Text(name)
		case strings.Contains(last.Text, "did not pass"):
			return scripted.Shell("rm " + risky)
		default:
			return scripted.Shell("touch " + name + " " + risky)
		}
	})
	request := api.SubmitJob{
		Name: name, Profile: "landing", Prompt: script.Marker, Place: b.place,
		Checking: api.Checking{Check: api.Program("sh", "-ec", witnessedCheck)}, Land: &api.LandOptions{},
	}
	job := insist(b.world, "submit "+name, func(ctx context.Context) (api.Job, error) {
		return b.Client.SubmitJob(ctx, request, client.IdempotencyKey(name))
	})
	for id := job.ID; job.Landing != nil && job.Landing.State != api.LandingLanded && job.Landing.State != api.LandingFailed; time.Sleep(retryPause) {
		if time.Since(job.CreatedAt) > patience {
			b.t.Errorf("%s is still %s, and its landing is %+v", name, job.State, job.Landing)
			return
		}
		job = insist(b.world, "show "+name, func(ctx context.Context) (api.Job, error) { return b.Client.Job(ctx, id) })
	}
	b.judge(job)
}

// judge accepts that work stays out only if the disk was full, or one run of a check was killed each time that it started.
func (b branch) judge(job api.Job) {
	attempts := insist(b.world, "list the attempts of "+job.ID, func(ctx context.Context) ([]api.Attempt, error) {
		return client.Collect(b.Client.JobAttempts(ctx, job.ID))
	})
	landed := job.Landing != nil && job.Landing.State == api.LandingLanded
	switch job.EndedAt = time.Now(); {
	case landed && b.place.Node != "":
		b.count("landed on the node")
	case landed && len(attempts) > 1:
		b.count("landed after a repair")
	case landed:
		b.count("landed")
	case job.Landing != nil && job.Landing.Code == api.CodeJobInterrupted && b.killedThrice():
		b.count("stayed out with its check")
	case b.place.Node == "" && b.metFullDisk(job):
		b.t.Logf("%s met the full disk: %+v", job.Name, job.Landing)
		b.count("stayed out on the full disk")
	default:
		b.t.Errorf("%s is %s, and its landing is %+v", job.Name, job.State, job.Landing)
	}
}

// checkHistory holds every tip that the branch had against the check's own log, and every commit against the records.
func (b branch) checkHistory() {
	passed := b.sh("cat ~/checked/log")
	tips := strings.Fields(b.sh("git reflog --format=%H main"))
	for _, tip := range tips[:len(tips)-1] {
		if files := b.sh("echo passed: $(git ls-tree --name-only " + tip + " | LC_ALL=C sort)"); !strings.Contains(passed, files) {
			b.t.Errorf("the branch was at %s, on whose files no check %s", tip, files)
		}
	}
	if status := b.sh("git status --porcelain"); status != "" {
		b.t.Errorf("the checkout is not its branch:\n%s", status)
	}
	commits := map[string][]string{}
	for line := range strings.Lines(b.sh("git log --min-parents=1 --format='%H %(trailers:key=Firefly-Job,valueonly,separator=)' main")) {
		commit, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits[id] = append(commits[id], commit)
	}
	for _, job := range insist(b.world, "list the jobs", func(ctx context.Context) ([]api.Job, error) {
		return client.Collect(b.Client.Jobs(ctx, api.JobFilter{}))
	}) {
		if (job.Node == b.far.Name) == (b.place.Node != "") {
			b.checkRecord(job, commits[job.ID])
			delete(commits, job.ID)
		}
	}
	if len(commits) > 0 {
		b.t.Errorf("these commits are of no job: %v", commits)
	}
}

func (b branch) checkRecord(job api.Job, commits []string) {
	var recorded []string
	if job.Landing.State == api.LandingLanded {
		recorded = []string{job.Landing.Commit}
	}
	audited := slices.DeleteFunc(insist(b.world, "read the audit of "+job.ID, func(ctx context.Context) ([]api.AuditEntry, error) {
		return client.Collect(b.Client.JobAudit(ctx, job.ID))
	}), func(entry api.AuditEntry) bool { return entry.Kind != "landing.land" })
	if !slices.Equal(commits, recorded) || len(audited) != len(recorded) {
		b.t.Errorf("%s is on the branch as %v; its landing is %+v, and is audited %d times", job.Name, commits, job.Landing, len(audited))
	}
}

func (w *world) killedThrice() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.killed, func(id string) bool { return strings.Count(strings.Join(w.killed, " "), id) >= 3 })
}
