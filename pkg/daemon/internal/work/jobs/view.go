package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Summary is the job's public form, with only the beginning of its prompt and result.
func (j Job) Summary() api.Job {
	summary := api.Job{
		ID:              j.ID,
		Name:            j.Name,
		Group:           j.Group,
		State:           j.State,
		Execution:       j.Execution,
		Principal:       j.Principal,
		Profile:         j.Profile,
		Model:           j.Model,
		Effort:          j.Effort,
		Command:         j.Errand.Command,
		Prompt:          j.Prompt.Preview,
		Node:            j.Node,
		Workspace:       j.Place.Dir,
		Branch:          j.Place.Branch,
		Project:         j.project(),
		Change:          j.Change,
		Fate:            j.Fate,
		WorkflowID:      j.Workflow,
		SessionID:       j.SessionID,
		Turn:            j.Turn,
		AttemptCount:    int(j.Fence),
		PendingMessages: j.Pending + len(j.Steers),
		TimeoutSeconds:  int(j.Timeout / time.Second),
		Error:           j.Error,
		Pause:           j.Pause,
		Usage:           j.Usage,
		Budget:          j.Budget,
		Denials:         j.Denials,
		Omitted:         j.Omitted,
		Warnings:        j.Warnings,
		CreatedAt:       j.CreatedAt,
		UpdatedAt:       j.UpdatedAt,
		StartedAt:       j.StartedAt,
		EndedAt:         j.EndedAt,
		WorkedSeconds:   j.Worked.Seconds(),
	}
	for _, move := range j.HandOvers {
		summary.HandOvers = append(summary.HandOvers, move.HandOver)
	}
	if j.Result.Hash != "" && j.Omitted == "" {
		summary.Result = &api.Result{Text: j.Result.Preview}
	}
	if j.TakeOver != nil {
		summary.TakeOver = &j.TakeOver.TakeOver
	}
	if j.AwaitsApproval() {
		summary.Approval = new(j.approvalSummary())
	}
	return summary
}

func (j Job) project() string {
	if j.Place.Kind == nodeproto.Directory {
		return cmp.Or(j.Place.Checkout, j.Place.Dir)
	}
	return j.Place.UserCheckout()
}

// View is the job's public form, whole.
func View(ctx context.Context, tx *store.Tx, job Job) (view api.Job, err error) {
	view = job.Summary()
	if view.Prompt, err = job.Prompt.whole(ctx, tx); err == nil && view.Result != nil {
		view.Result.Text, err = job.Result.whole(ctx, tx)
	}
	if err == nil && view.Approval != nil {
		*view.Approval, err = ViewApproval(ctx, tx, job)
	}
	return view, err
}
