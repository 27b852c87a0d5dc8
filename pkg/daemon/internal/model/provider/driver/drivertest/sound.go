package drivertest

import (
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// PlayAny plays lines of any kind, asking for a stop before the one numbered stopAt. It checks that all
// which follows can be stored, or the job could never get past that line, and that an ended turn stays ended.
func (c *Conversation) PlayAny(lines []string, stopAt int) {
	c.t.Helper()
	for i, line := range lines {
		wasDone := c.Outcome.Done
		if i == stopAt {
			c.Stop()
		}
		if c.Play(line); wasDone && !c.Outcome.Done {
			c.t.Fatalf("the turn began again at %s", line)
		}
	}
	c.encode(c.Outcome)
	for _, observation := range Observed[driver.Observation](c) {
		c.encode(observation)
	}
}
