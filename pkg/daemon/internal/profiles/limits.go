package profiles

import (
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// WorkerLimits returns the bounds that a profile puts on each of its workers.
func WorkerLimits(profile config.Profile) spawnerproto.Limits {
	return spawnerproto.Limits{MemoryMax: int64(profile.MemoryMax), CPUQuota: int(profile.CPUQuota), TasksMax: profile.TasksMax}
}
