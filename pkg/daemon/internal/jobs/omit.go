package jobs

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Prune leaves only the metadata of an ended job, which then never runs again. Its payloads are the caller's to delete.
func Prune(ctx context.Context, tx *store.Tx, job Job) error {
	_, err := Edit(ctx, tx, job, func(d *Detail) {
		d.Omitted, d.Prompt, d.Result, d.Denials = api.OmittedPruned, Text{}, Text{}, nil
		if d.Completion != nil {
			d.Completion.Retained = false
		}
	})
	return err
}

// CheckContent refuses if the job's request and answer are not stored.
func (j Job) CheckContent() error {
	var refusal *api.Error
	switch j.Omitted {
	case api.OmittedPruned:
		refusal = api.Errorf(api.CodeInvalidState, "%s has been pruned, so its prompt and result are gone; submit the work anew", j.ID)
	case api.OmittedUnrecorded:
		refusal = api.Errorf(api.CodeInvalidState,
			"the request and answer of %s were not stored, because of profiles.%s.record; send the request anew", j.ID, j.Profile)
	default:
		return nil
	}
	refusal.JobID = j.ID
	return refusal
}
