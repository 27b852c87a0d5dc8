package workflow

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
)

// RequireIdle refuses to let go of a node that holds the workspace of a run under way,
// which between two steps has no job to show for it.
func RequireIdle(ctx context.Context, tx *store.Tx, node string) error {
	runs, err := UnderWay(ctx, tx)
	for _, run := range runs {
		if run.Node == node {
			return api.Errorf(api.CodeNodeBusy, "the node %s has the workflow run %s, which has not ended; wait for it, or cancel it", node, run.ID)
		}
	}
	return err
}

// OnNode returns the runs whose workspace is on a node, newest first.
func OnNode(ctx context.Context, tx *store.Tx, node string) ([]Run, error) {
	rows, err := db.New(tx).ListRunsOnNode(ctx, node)
	return loadAll(ctx, tx, rows, err)
}
