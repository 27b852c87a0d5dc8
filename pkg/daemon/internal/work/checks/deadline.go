package checks

import (
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Deadline is that of the job which a command runs for. The zero value is none.
type Deadline struct {
	At time.Time
	// Missed is the job's error if the command is ended for it.
	Missed *api.Error
}

// OnNode is the time limit for a worker that starts now.
func (d Deadline) OnNode() time.Duration {
	if d.At.IsZero() {
		return 0
	}
	return OnNode(time.Until(d.At))
}

// OnNode lets the node end a worker just after the daemon would, so that it does so only if the daemon cannot.
func OnNode(left time.Duration) time.Duration { return max(left, 0) + time.Second }
