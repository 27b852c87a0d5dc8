package daemon

import (
	"context"
	"runtime/debug"
	"time"
)

// idleAfter is how long nothing must have been committed for the daemon to be idle.
const idleAfter = 2 * time.Second

// shrinkWhenIdle gives unused memory back after each spell of work. The runtime
// would keep it for minutes, since without allocation it has no cause to collect.
func (d *daemon) shrinkWhenIdle(ctx context.Context) error {
	for committed := d.store.Committed(); ; {
		select {
		case <-time.After(idleAfter):
		case <-ctx.Done():
			return nil
		}
		select {
		case <-committed:
		default:
			debug.FreeOSMemory()
			debug.FreeOSMemory() // pooled buffers last for two collections
			select {
			case <-committed:
			case <-ctx.Done():
				return nil
			}
		}
		committed = d.store.Committed()
	}
}
