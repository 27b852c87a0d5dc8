//go:build system

package faults

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// The two halves of a job that is handed over, which take the job's name and its log. The first leaves a process
// behind that writes to the log for as long as it lives, so the log shows whether it outlived its attempt.
const (
	firstHalf = `echo %[1]s > first || exit
		(for beat in $(seq 600); do echo first >> %[2]s; sleep 0.1; done) >/dev/null 2>&1 & sleep 0.5`
	secondHalf = `test -s first || echo lost >> %[2]s
		echo %[1]s > second && echo second >> %[2]s; sleep 0.5`
	// quotaOutage is short, since the limit holds all of Codex's jobs.
	quotaOutage = 3 * time.Second
	// quotaBack also allows for the five seconds that Firefly waits after a reset which it learns of late.
	quotaBack = 6 * time.Second
)

// handOverAtLimit has Codex run out of quota in the middle of a job, so that the job moves by itself.
func (b branch) handOverAtLimit(name string) {
	request, _ := b.halves(name, "limited", scripted.Codex, func() scripted.Reply { return scripted.UsageLimit(time.Now().Add(quotaOutage)) })
	if job, done := b.follow(request, func(job api.Job) bool { return b.retryUntilSuccess(job, "") }); done {
		b.checkHandOver(job, api.PauseQuota)
		for _, move := range job.HandOvers { // or the next job would move before it has begun
			time.Sleep(time.Until(move.At.Add(quotaBack)))
		}
	}
}

// handOverByHand pauses Claude Code in the middle of a job, and retries the job on Codex.
func (b branch) handOverByHand(name string) {
	request, log := b.halves(name, "claude", scripted.Claude, scripted.Hang)
	if job, done := b.follow(request, func(job api.Job) bool {
		if len(witnessed(log)) == 0 {
			return b.retryUntilSuccess(job, "")
		}
		if job.State == api.JobRunning && job.Profile == request.Profile {
			control(b.world, "pause "+name, func(ctx context.Context) (api.Job, error) { return b.Client.PauseJob(ctx, job.ID) })
		}
		return b.retryUntilSuccess(job, "codex")
	}); done {
		b.checkHandOver(job, api.PauseOperator)
	}
}

// halves scripts a job that one CLI begins and another ends. The model goes by the log, since a retry may come at any point.
func (b branch) halves(name, profile string, first scripted.Provider, giveUp func() scripted.Reply) (_ api.SubmitJob, log string) {
	log = filepath.Join(b.effects, name)
	script := b.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		lines := witnessed(log)
		switch ended := slices.Contains(lines, "second"); {
		case request.Provider != first && ended:
			return scripted.Text(name)
		case request.Provider != first:
			return scripted.Shell(fmt.Sprintf(secondHalf, name, log))
		case ended:
			b.t.Errorf("%s asked the model for %s after the hand-over", first, name)
			return giveUp()
		case len(lines) > 0:
			return giveUp()
		default:
			return scripted.Shell(fmt.Sprintf(firstHalf, name, log))
		}
	})
	return api.SubmitJob{Name: name, Profile: profile, Prompt: script.Marker, Place: b.place}, log
}

// retryUntilSuccess retries a job that has stopped, on the given profile or else its own, and reports whether it has succeeded.
func (b branch) retryUntilSuccess(job api.Job, profile string) bool {
	if job.State != api.JobSucceeded && job.Settled() {
		control(b.world, "retry "+job.Name, func(ctx context.Context) (api.Job, error) {
			return b.Client.RetryJobWith(ctx, job.ID, api.RetryJob{Profile: profile})
		})
	}
	return job.State == api.JobSucceeded
}

// checkHandOver wants one move, attempts that follow one another, and both halves on the job's branch.
func (b branch) checkHandOver(job api.Job, reason api.PauseReason) {
	log := slices.Compact(witnessed(filepath.Join(b.effects, job.Name)))
	if job.Result.Text != job.Name || !slices.Equal(log, []string{"first", "second"}) ||
		len(job.HandOvers) != 1 || b.audited(job.ID)["job.hand_over"] != 1 {
		b.t.Errorf("the log of %s has %q: %s", job.Name, log, asJSON(job))
		return
	}
	attempts := b.attempts(job.ID)
	slices.SortFunc(attempts, func(a, b api.Attempt) int { return int(a.Fence - b.Fence) })
	for i, attempt := range attempts[:len(attempts)-1] {
		// Only the test's pause or the limit may stop it without a fault, and both come before the move.
		paused := !attempt.State.Ended() && !attempt.State.Live() && attempt.Profile == job.HandOvers[0].From
		if attempt.EndedAt.After(attempts[i+1].StartedAt) || !paused && !b.excuse(job, attempt) {
			b.t.Errorf("%s had the attempts %s", job.Name, asJSON(attempts))
		}
	}
	kept := b.sh(fmt.Sprintf("git show %[1]s:first %[1]s:second || true", job.Branch))
	// git does not wait for room. The job must then say so, and have the files in its worktree.
	if strings.Contains(strings.Join(job.Warnings, "\n"), "are not committed") && b.wasFull(job.StartedAt, job.UpdatedAt) {
		kept = b.sh(fmt.Sprintf("cd %q; cat first second", job.Workspace))
		b.count("left uncommitted on the full disk")
	}
	switch {
	case kept != strings.Repeat(job.Name+"\n", 2):
		b.t.Errorf("the branch of %s has %q: %s", job.Name, kept, asJSON(job))
	case job.HandOvers[0].Reason != reason:
		b.t.Errorf("%s was handed over as %+v, want the reason %s", job.Name, job.HandOvers[0], reason)
	default:
		b.count(fmt.Sprintf("handed over (%s)", reason))
	}
}
