package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// HandOver is a move to another profile. Its JSON form is stored.
type HandOver struct {
	api.HandOver
	// Provider is that of the profile which the job has left. The attempts up to Fence, and the audit entries up to Seq, were its.
	Provider config.Provider `json:"provider"`
	Fence    int64           `json:"fence"`
	Seq      int64           `json:"seq"`
}

// RanOn returns the profile and the provider of one of the job's attempts.
func (j Job) RanOn(fence int64) (string, config.Provider) {
	for _, move := range j.HandOvers {
		if fence <= move.Fence {
			return move.From, move.Provider
		}
	}
	return j.Profile, j.Provider
}

// ProviderAt returns the provider that the job had when an audit entry was made.
func (j Job) ProviderAt(seq int64) config.Provider {
	for _, move := range j.HandOvers {
		if seq <= move.Seq {
			return move.Provider
		}
	}
	return j.Provider
}

// BriefedThrough returns the last audit entry from before the job's present agent.
func (j Job) BriefedThrough() int64 {
	if n := len(j.HandOvers); n > 0 {
		return max(j.HandOvers[n-1].Seq, j.MovedAtSeq)
	}
	return j.MovedAtSeq
}

// HandOver moves a job that has no attempt to another profile, and leaves its state as it is.
func (q *Queue) HandOver(ctx context.Context, tx *store.Tx, job Job, to *profiles.Profile, reason api.PauseReason, actor string) (Job, error) {
	switch {
	case !job.Kind().UsesCLI:
		return job, api.Errorf(api.CodeInvalidState, "%s is %s work, which runs on no profile's CLI; leave the profile out", job.ID, job.Execution).WithParam("profile")
	case job.State.Live() || job.TakeOver != nil:
		return job, api.Errorf(api.CodeInvalidState, "%s is at work, and can move only between attempts; pause it, or wait for it", job.ID).WithParam("profile")
	case job.Omitted != "":
		return job, job.CheckContent()
	}
	moved := job
	move, err := q.noteMove(ctx, tx, job, to, reason, actor)
	if err != nil {
		return job, err
	}
	moved.moveTo(to, move)
	q.tellWatchers(tx, job.ID)
	return moved, save(ctx, tx, job, &moved)
}

func (q *Queue) noteMove(ctx context.Context, tx *store.Tx, job Job, to *profiles.Profile, reason api.PauseReason, actor string) (_ HandOver, err error) {
	move := HandOver{HandOver: api.HandOver{From: job.Profile, To: to.Name, At: tx.Now, Reason: reason}, Provider: job.Provider, Fence: job.Fence}
	if move.Seq, err = audit.Append(ctx, tx, audit.Entry{Kind: "job.hand_over", Actor: actor, JobID: job.ID, Detail: move.HandOver}); err != nil {
		return move, err
	}
	notice := api.JobNotice{Message: fmt.Sprintf("handed over from %s to %s (%s)", move.From, move.To, reason)}
	return move, q.events.Publish(ctx, tx, events.Event{Type: api.EventJobNotice, Subject: job.ID, Audience: job.Audience(), Data: notice})
}

// moveTo makes the job another profile's, and has the reply say so. One provider's model
// and session mean nothing to another.
func (j *Job) moveTo(profile *profiles.Profile, move HandOver) {
	j.Profile, j.Provider, j.Account, j.Model, j.Fallback = profile.Name, profile.Config.Provider, profile.Account, "", ""
	j.HandOvers, j.SessionID, j.Continuing, j.AutoResumes = append(slices.Clip(j.HandOvers), move), "", false, 0
	if j.Kind().IsAgent() {
		j.Model, j.Unbriefed = profile.Config.Model, j.Fence > 0
	}
	if j.Request != nil {
		renamed := *j.Request
		renamed.Model = "bridge/" + j.Profile
		j.Request = &renamed
	}
}
