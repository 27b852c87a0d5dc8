//go:build system

package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// witnessedCheck fails on a file named bad, and on both files of a pair. It writes down the hash of each
// set of files that passes, so that the test need not take Firefly's word for it.
const witnessedCheck = `sleep 0.5; test ! -e bad
	for left in *.left; do test ! -e "${left%.left}.right"; done
	LC_ALL=C ls | sha256sum >> ~/checked/log`

func TestNothingLandsTwiceUntestedOrUnrecorded(t *testing.T) {
	w := newWorld(t)
	near, far, shared := w.newBranch(w.Suite, "app"), w.newBranch(w.far.Suite, "app"), w.newBranch(w.Suite, "shared")
	w.target = "-check"
	w.endure([]func(int){
		func(round int) { near.land(fmt.Sprint("left-", round), fmt.Sprint(round, ".left")) },
		func(round int) { near.land(fmt.Sprint("right-", round), fmt.Sprint(round, ".right")) },
		func(round int) { near.land(fmt.Sprint("mended-", round), "bad") },
		func(round int) { far.land(fmt.Sprint("remote-", round), "") },
		// The node's queue and the controller's race for one branch.
		func(round int) { shared.mirrored().land(fmt.Sprint("mirrored-", round), []string{"", "bad"}[round%2]) },
		func(round int) { shared.land(fmt.Sprint("rival-", round), "") },
	}, "landed", "landed after a repair", "landed on the node", "landed from a mirror")
	for _, b := range []branch{near, far, shared} {
		b.checkHistory()
	}
	w.checkRemains()
}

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
	if job, ended := b.follow(request, func(job api.Job) bool {
		return job.Landing == nil || job.Landing.State == api.LandingLanded || job.Landing.State == api.LandingFailed
	}); ended {
		b.judge(job)
	}
}

// judge accepts that work stays out only if the disk was full, or one run of a check was killed each time that it started.
func (b branch) judge(job api.Job) {
	landed := job.Landing != nil && job.Landing.State == api.LandingLanded
	switch {
	case landed && job.AttemptCount > 1:
		b.count("landed" + b.where() + " after a repair")
	case landed:
		b.count("landed" + b.where())
	case job.Landing != nil && job.Landing.Code == api.CodeJobInterrupted && b.killedThriceSince(job.CreatedAt):
		b.count("stayed out with its check")
	case b.owner == b.Suite && b.wasFull(job.CreatedAt, time.Now()):
		b.t.Logf("%s met the full disk: %+v", job.Name, job.Landing)
		b.count("stayed out on the full disk")
	default:
		b.t.Errorf("%s is %s, and its landing is %+v", job.Name, job.State, job.Landing)
	}
}

// checkHistory holds every commit against the records, and every tip that the branch had
// against the log of the checks on the machine where the tip's job ran.
func (b branch) checkHistory() {
	if status := b.sh("git status --porcelain"); status != "" {
		b.t.Errorf("the checkout is not its branch:\n%s", status)
	}
	commits := map[string][]string{}
	for line := range strings.Lines(b.sh("git log --min-parents=1 --format='%H %(trailers:key=Firefly-Job,valueonly,separator=)' main")) {
		commit, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits[id] = append(commits[id], commit)
	}
	nodeOf := map[string]string{}
	for _, job := range b.jobs() {
		if job.Project == b.dir {
			b.checkRecord(job, commits[job.ID])
			nodeOf[job.Landing.Commit] = job.Node
			delete(commits, job.ID)
		}
	}
	if len(commits) > 0 {
		b.t.Errorf("these commits are of no job: %v", commits)
	}
	passed := map[string]map[string]int{"local": b.log(), b.far.Name: b.mirrored().log()}
	tips := strings.Fields(b.sh("git reflog --format=%H main"))
	for _, tip := range tips[:len(tips)-1] {
		if files := b.sh("git ls-tree --name-only " + tip + " | LC_ALL=C sort | sha256sum"); passed[nodeOf[tip]][strings.TrimSpace(files)] == 0 {
			b.t.Errorf("the branch was at %s, whose files passed no check on the node %q", tip, nodeOf[tip])
		}
	}
}

func (b branch) checkRecord(job api.Job, commits []string) {
	var recorded []string
	if job.Landing.State == api.LandingLanded {
		recorded = []string{job.Landing.Commit}
		if added := b.sh("git show --format= --name-only " + job.Landing.Commit); !slices.Contains(strings.Fields(added), job.Name) {
			b.t.Errorf("%s has landed without its work, as %q", job.Name, added)
		}
	}
	if audited := b.audited(job.ID)["landing.land"]; !slices.Equal(commits, recorded) || audited != len(recorded) {
		b.t.Errorf("%s is on the branch as %v; its landing is %+v, and is audited %d times", job.Name, commits, job.Landing, audited)
	}
}
