package jobs

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// PrepareWorkspace readies the workspace of a live job, and records what the helper has to say of it.
func PrepareWorkspace(ctx context.Context, database *store.Store, helper *nodeproto.Client, job Job) (nodeproto.Prepared, error) {
	place, err := helper.PrepareWorkspace(ctx, job.Place)
	if err != nil || place.Branch == job.Place.Branch && len(place.Warnings) == 0 && place.Sent == 0 {
		return place, err
	}
	return place, database.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := Update(ctx, tx, job.Claim(), func(d *Detail) {
			d.Place.Branch, d.SetupDue = place.Branch, d.SetupDue || place.Restored
			d.Warn(place.Warnings...)
		})
		if err == nil && place.Sent > 0 {
			detail := map[string]any{"node": job.Node, "checkout": job.Place.Origin, "commit": job.Place.FirstCommit(), "bytes": place.Sent}
			_, err = audit.Append(ctx, tx, audit.Entry{Kind: "workspace.send", JobID: job.ID, AttemptID: job.AttemptID, Detail: detail})
		}
		return err
	})
}

// CommitWorkspace commits what a live job has left in its worktree, however its turn ended.
// Record belongs in the transaction that ends the attempt. It is of use after an error
// too, which loses nothing and becomes a warning.
func CommitWorkspace(ctx context.Context, helper *nodeproto.Client, job Job) (record store.Func, _ error) {
	committed, err := helper.CommitWorkspace(ctx, job.CommitRequest())
	return RecordCommit(job, committed), err
}

// CommitRequest asks for the work of the job's current turn to be committed.
func (j Job) CommitRequest() nodeproto.CommitRequest {
	return nodeproto.CommitRequest{Workspace: j.Place, Message: fmt.Sprintf(
		"%s\n\nThe %s left these changes uncommitted in turn %d of the Firefly job %s.", j.Subject(), j.Execution, j.Turn, j.ID)}
}

// RecordCommit returns the write that tells a live job of such a commit.
func RecordCommit(job Job, committed nodeproto.Committed) store.Func {
	return func(ctx context.Context, tx *store.Tx) error {
		job, err := Update(ctx, tx, job.Claim(), func(d *Detail) { d.noteCommit(committed) })
		if err == nil && committed.Head != "" {
			_, err = audit.Append(ctx, tx, audit.Entry{
				Kind: "workspace.commit", JobID: job.ID, AttemptID: job.AttemptID, Detail: map[string]string{"branch": job.Place.Branch, "head": committed.Head},
			})
		}
		return err
	}
}

// noteCommit keeps the size of the work, so that a list asks no node.
func (d *Detail) noteCommit(committed nodeproto.Committed) {
	d.Warn(committed.Warnings...)
	if committed.Head != "" {
		d.Change = committed.Size
	}
}
