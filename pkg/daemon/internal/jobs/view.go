package jobs

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Summary is the job's public form, with only the beginning of its prompt and result.
func (j Job) Summary() api.Job {
	summary := api.Job{
		ID:              j.ID,
		Name:            j.Name,
		State:           j.State,
		Execution:       j.Execution,
		Principal:       j.Principal,
		Profile:         j.Profile,
		Model:           j.Model,
		Prompt:          j.Prompt.Preview,
		Node:            j.Node,
		Workspace:       j.Place.Dir,
		Branch:          j.Place.Branch,
		WorkflowID:      j.Workflow,
		SessionID:       j.SessionID,
		Turn:            j.Turn,
		AttemptCount:    int(j.Fence),
		PendingMessages: j.Pending,
		TimeoutSeconds:  int(j.Timeout / time.Second),
		Error:           j.Error,
		Pause:           j.Pause,
		Usage:           j.Usage,
		Denials:         j.Denials,
		Omitted:         j.Omitted,
		Warnings:        j.Warnings,
		CreatedAt:       j.CreatedAt,
		UpdatedAt:       j.UpdatedAt,
		StartedAt:       j.StartedAt,
		EndedAt:         j.EndedAt,
	}
	if j.Result.Hash != "" && j.Omitted == "" {
		summary.Result = &api.Result{Text: j.Result.Preview}
	}
	return summary
}

// View is the job's public form, whole.
func View(ctx context.Context, tx *store.Tx, job Job) (view api.Job, err error) {
	view = job.Summary()
	if view.Prompt, err = job.Prompt.whole(ctx, tx); err == nil && view.Result != nil {
		view.Result.Text, err = job.Result.whole(ctx, tx)
	}
	return view, err
}
