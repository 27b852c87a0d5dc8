package workflow

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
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
