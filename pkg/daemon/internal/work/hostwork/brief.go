package hostwork

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"math"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// These keep a job's past to some 60,000 tokens of a host's context.
const (
	mostRecalled  = 15
	recalledBytes = 8 << 10
)

// brief tells a host what to do. The host may be another conversation than the one that
// did the earlier work, so it is told of that too.
func (h *HostQueue) brief(ctx context.Context, tx *store.Tx, job jobs.Job) (api.HostClaim, error) {
	claim := api.HostClaim{JobID: job.ID, Fence: job.Fence, Workspace: job.Place.Dir, SecondsLeft: max(0, int(job.TimeLeft()/time.Second))}
	if err := recall(ctx, tx, job, &claim); err != nil {
		return claim, err
	}
	plan, err := h.Queue.Plan(ctx, tx, job)
	if err != nil {
		return claim, err
	}
	if plan != nil {
		prompt, images := plan.Prompt()
		claim.Prompt = prompt
		for _, image := range images {
			claim.Images = append(claim.Images, api.HostImage{MediaType: image.MediaType, Data: base64.StdEncoding.EncodeToString(image.Data)})
		}
		return claim, nil
	}
	if claim.Prompt, err = jobs.TurnPrompt(ctx, tx, job); err == nil && job.Turn > 1 {
		claim.FirstPrompt, err = jobs.PromptOfTurn(ctx, tx, job, 1)
	}
	return claim, err
}

// recall adds the job's latest turns, and the latest attempts at this one.
func recall(ctx context.Context, tx *store.Tx, job jobs.Job, claim *api.HostClaim) error {
	if job.Fence == 1 && job.Turn == 1 {
		return nil
	}
	attempts, err := jobs.Attempts(ctx, tx, job.ID, 0, int(job.Fence-1))
	if err != nil {
		return err
	}
	said, err := lastWords(ctx, tx, job.ID)
	if err != nil {
		return err
	}
	answers := map[int]string{}
	for _, attempt := range attempts {
		switch {
		case attempt.Turn == job.Turn:
			earlier := api.HostAttempt{State: attempt.State, Progress: said[attempt.ID]}
			if attempt.Error != nil {
				earlier.Error = attempt.Error.Message
			}
			claim.EarlierAttempts = append(claim.EarlierAttempts, earlier)
		case attempt.State == api.JobSucceeded:
			answers[attempt.Turn] = said[attempt.ID]
		}
	}
	claim.EarlierAttempts = claim.EarlierAttempts[max(0, len(claim.EarlierAttempts)-mostRecalled):]
	for turn := max(1, job.Turn-mostRecalled); turn < job.Turn; turn++ {
		prompt, err := jobs.PromptOfTurn(ctx, tx, job, turn)
		if err != nil {
			return err
		}
		claim.EarlierTurns = append(claim.EarlierTurns, api.HostTurn{Turn: turn, Prompt: clip.Marked(prompt, recalledBytes), Answer: answers[turn]})
	}
	return nil
}

// lastWords returns, by attempt, its host's answer or else its last report of progress.
func lastWords(ctx context.Context, tx *store.Tx, jobID string) (map[string]string, error) {
	said := map[string]string{}
	query := audit.Query{JobID: jobID, Kinds: []string{"host.progress", "host.complete"}, Through: math.MaxInt64, Limit: math.MaxInt32, Payloads: true}
	for {
		entries, more, err := audit.List(ctx, tx, query)
		for _, entry := range entries {
			var report api.Result
			_ = json.Unmarshal(entry.Payload, &report) // an empty answer has no payload
			said[entry.AttemptID], query.After = clip.Marked(report.Text, recalledBytes), entry.Seq
		}
		if !more {
			return said, err
		}
	}
}
