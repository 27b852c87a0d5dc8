package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// maxGrants bounds the approvals that last for a job. The oldest is forgotten, and asked for again.
const maxGrants = 200

// Oversight is what a job keeps of its agent's requests for approval, and of a take-over. Its JSON form is stored.
type Oversight struct {
	// Approvals overrides the profile's.
	Approvals api.Approvals `json:"approvals,omitempty"`
	// Approval is set from the request until the agent has its answer.
	Approval *Approval `json:"approval,omitempty"`
	Grants   []Grant   `json:"grants,omitempty"`

	TakeOver *TakeOver `json:"take_over,omitempty"`
	// Interrupted says that the job was stopped for its take-over, and goes on after it.
	Interrupted bool `json:"interrupted,omitempty"`
	// TakeOverError is why the last take-over could not open the session.
	TakeOverError *api.Error `json:"take_over_error,omitempty"`
}

// Approval is the request that a job's agent waits on.
type Approval struct {
	ID string `json:"id"`
	// Key is the CLI's name for the request, and Scope a hash of what approving it for the job would cover.
	Key    string            `json:"key"`
	Scope  string            `json:"scope"`
	Tool   string            `json:"tool"`
	Detail Text              `json:"detail"`
	Reason string            `json:"reason,omitempty"`
	State  api.ApprovalState `json:"state"`
	// Answer is the reason that was given for a denial.
	Answer string `json:"answer,omitempty"`

	AskedAt    time.Time     `json:"asked_at"`
	ExpiresAt  time.Time     `json:"expires_at"`
	AwakeAtAsk time.Duration `json:"awake_at_ask"`
}

// Grant is an approval for the rest of a job.
type Grant struct {
	Scope      string `json:"scope"`
	ApprovalID string `json:"approval_id"`
	By         string `json:"by"`
}

// Decision is a person's answer to a request.
type Decision struct {
	ApprovalID string
	Allow      bool
	ForJob     bool
	Reason     string
}

// ErrUnanswered is the cause of an attempt's stop when its request has expired.
func ErrUnanswered(job Job) *api.Error {
	return api.Errorf(api.CodeApprovalTimeout, "nobody answered its request to use %s within %s; resume the job, and the agent can ask again",
		job.Approval.Tool, job.Approval.ExpiresAt.Sub(job.Approval.AskedAt))
}

// AwaitsApproval reports whether the job's agent waits for a person.
func (j Job) AwaitsApproval() bool {
	return j.State == api.JobRunning && j.Approval != nil && j.Approval.State == api.ApprovalWaiting
}

func (j Job) approvalSummary() api.Approval {
	a := j.Approval
	return api.Approval{
		ID: a.ID, JobID: j.ID, Tool: a.Tool, Detail: a.Detail.Preview, Truncated: a.Detail.Cut, Reason: a.Reason,
		State: a.State, AskedAt: a.AskedAt, ExpiresAt: a.ExpiresAt,
	}
}

// ViewApproval returns the job's request, whole.
func ViewApproval(ctx context.Context, tx *store.Tx, job Job) (view api.Approval, err error) {
	view = job.approvalSummary()
	view.Truncated = false
	view.Detail, err = loadText(ctx, tx, job.Approval.Detail.Hash)
	return view, err
}

// Ask records the request of a live attempt, and stops its deadline. One that an earlier
// approval covers is approved at once.
func (q *Queue) Ask(ctx context.Context, tx *store.Tx, claim Claim, request driver.Request) error {
	detail, payload, err := TextOf(request.Detail)
	if err != nil {
		return err
	}
	scope := sha256.Sum256([]byte(request.Scope))
	approval := Approval{
		ID: ids.New("apr"), Key: request.Key, Scope: hex.EncodeToString(scope[:]), Tool: request.Tool,
		Detail: detail, Reason: driver.Summary(request.Reason), State: api.ApprovalWaiting,
		AskedAt: tx.Now, ExpiresAt: tx.Now.Add(time.Duration(q.limits().ApprovalTimeout)), AwakeAtAsk: awake(),
	}
	job, err := Update(ctx, tx, claim, func(d *Detail) { d.Approval = &approval })
	if err != nil {
		return err
	}
	entry := audit.Entry{Kind: "approval.request", Provenance: api.ProvenanceNative, Payload: payload}
	if err := auditApproval(ctx, tx, job, entry, map[string]any{"call_id": request.CallID}); err != nil {
		return err
	}
	for _, grant := range job.Grants {
		if grant.Scope == approval.Scope {
			_, err := q.decide(ctx, tx, job, grant.By, Decision{Allow: true}, map[string]any{"covered_by": grant.ApprovalID})
			return err
		}
	}
	return q.announceApproval(ctx, tx, job)
}

// RequireApproval refuses unless the job's agent waits for a person.
func RequireApproval(job Job, now time.Time) error {
	if job.AwaitsApproval() && now.Before(job.Approval.ExpiresAt) {
		return nil
	}
	return api.Errorf(api.CodeInvalidState, "%s waits for no approval now; see what does with: firefly attention", job.ID)
}

// Decide answers the request that the job's agent waits on, if that is the one which was shown.
func (q *Queue) Decide(ctx context.Context, tx *store.Tx, job Job, actor string, decision Decision) (api.Approval, error) {
	if err := RequireApproval(job, tx.Now); err != nil {
		return api.Approval{}, err
	}
	if !strings.EqualFold(strings.TrimSpace(decision.ApprovalID), job.Approval.ID) {
		return api.Approval{}, api.Errorf(api.CodeInvalidState,
			"%s now waits on another request than %.40q; read the new one before you decide", job.ID, decision.ApprovalID).WithParam("approval_id")
	}
	job, err := q.decide(ctx, tx, job, actor, decision, map[string]any{"for_job": decision.ForJob})
	if err != nil {
		return api.Approval{}, err
	}
	return ViewApproval(ctx, tx, job)
}

func (q *Queue) decide(ctx context.Context, tx *store.Tx, job Job, actor string, decision Decision, detail map[string]any) (_ Job, err error) {
	approval, entry := *job.Approval, audit.Entry{Kind: "approval.approve", Actor: actor}
	if approval.State = api.ApprovalApproved; !decision.Allow {
		approval.State, approval.Answer, entry.Kind = api.ApprovalDenied, decision.Reason, "approval.deny"
	}
	if decision.Reason != "" {
		if entry.Payload, err = textPayload(decision.Reason); err != nil {
			return Job{}, err
		}
	}
	job, err = Edit(ctx, tx, job, func(d *Detail) {
		if d.Approval = &approval; decision.Allow && decision.ForJob {
			kept := d.Grants[max(len(d.Grants)+1-maxGrants, 0):]
			d.Grants = append(slices.Clip(kept), Grant{Scope: approval.Scope, ApprovalID: approval.ID, By: actor})
		}
	})
	if err == nil {
		err = auditApproval(ctx, tx, job, entry, detail)
	}
	if err != nil {
		return Job{}, err
	}
	return job, q.announceApproval(ctx, tx, job)
}

// CloseApproval records that a live attempt's agent waits no longer, and lets its deadline run on.
func (q *Queue) CloseApproval(ctx context.Context, tx *store.Tx, claim Claim) error {
	before, err := Held(ctx, tx, claim)
	if err != nil || before.Approval == nil {
		return err
	}
	_, err = Edit(ctx, tx, before, func(d *Detail) { d.AwakeAtClaim, d.Approval = awake()-before.running(), nil })
	if err != nil || before.Approval.State != api.ApprovalWaiting {
		q.tellWatchers(tx, before.ID)
		return err
	}
	before.Approval.State = api.ApprovalWithdrawn
	if err := auditApproval(ctx, tx, before, audit.Entry{Kind: "approval.withdraw"}, map[string]any{}); err != nil {
		return err
	}
	return q.announceApproval(ctx, tx, before)
}

func auditApproval(ctx context.Context, tx *store.Tx, job Job, entry audit.Entry, detail map[string]any) error {
	detail["approval_id"], detail["tool"] = job.Approval.ID, job.Approval.Tool
	entry.JobID, entry.AttemptID, entry.Detail = job.ID, job.AttemptID, detail
	_, err := audit.Append(ctx, tx, entry)
	return err
}

func (q *Queue) announceApproval(ctx context.Context, tx *store.Tx, job Job) error {
	q.tellWatchers(tx, job.ID)
	return q.events.Publish(ctx, tx, events.Event{Type: api.EventJobApproval, Subject: job.ID, Audience: job.Audience(), Data: job.approvalSummary()})
}
