package shim

import (
	"log/slog"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/proctree"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
)

// markerVariable is in every worker's environment, with a value of its own. With
// no cgroup and no shim, nothing else ties its descendants to it.
const markerVariable = "FIREFLY_WORKER"

// Bury ends what is left of a worker whose shim has died, and reports it lost.
func Bury(group cgroup.Group, marker string) spawnerproto.Exit {
	stats := group.Stats()
	group.Kill()
	proctree.KillMarked(marker)
	if err := group.Destroy(); err != nil {
		slog.Warn("could not remove a lost worker's cgroup", "error", err)
	}
	return spawnerproto.Exit{Cause: spawnerproto.Lost, Code: -1, CPUTime: stats.CPUTime, PeakMemory: stats.PeakMemory, EndedAt: time.Now().UTC()}
}
