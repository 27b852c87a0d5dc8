package jobs

import (
	"context"
	"math"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// remote reports whether the job's worker runs on another machine. A workflow's
// inference step names the run's node, but runs here.
func (j Job) remote() bool {
	return j.Kind().RunsOnNode && j.Node != "" && j.Node != nodes.LocalName
}

// Directory is what two jobs may not share. The same path on two machines is two.
func (j Job) Directory() string {
	if j.Place.Dir == "" || j.Node == "" || j.Node == nodes.LocalName {
		return j.Place.Dir
	}
	return j.Node + ":" + j.Place.Dir
}

// LoadByNode counts each node's agent jobs that have not ended.
func LoadByNode(ctx context.Context, tx *store.Tx) (map[string]int64, error) {
	rows, err := db.New(tx).CountUnfinishedByNode(ctx)
	load := map[string]int64{}
	for _, row := range rows {
		load[row.Node] = row.Jobs
	}
	return load, err
}

// RequireIdle is a [nodes.Veto] for a node with an agent job that has not ended.
func RequireIdle(ctx context.Context, tx *store.Tx, node string) error {
	rows, err := db.New(tx).CountUnfinishedByNode(ctx)
	for _, row := range rows {
		if row.Node == node {
			return api.Errorf(api.CodeNodeBusy, "the node %s has jobs that have not ended (%d, such as %s); wait for them, or cancel them",
				node, row.Jobs, row.Example)
		}
	}
	return err
}

// RequireCertain is a [nodes.Veto] for a node with an interrupted job, whose effects can be checked only there.
func RequireCertain(ctx context.Context, tx *store.Tx, node string) error {
	lost, _, err := List(ctx, tx, Filter{State: api.JobInterrupted, Executions: Executions(func(k Kind) bool { return k.RunsOnNode }), Limit: math.MaxInt32})
	for _, job := range lost {
		if job.Node == node {
			return api.Errorf(api.CodeNodeBusy,
				"%s was interrupted on the node %s, so what it did there is unknown; check that, then resume or retry it, or forget the node with --force", job.ID, node)
		}
	}
	return err
}
