// Package drivertest plays a CLI's output to a driver, as if the daemon were
// restarted before every line: each line meets a new driver with only the saved state.
package drivertest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// Conversation is one turn under test.
type Conversation struct {
	t     *testing.T
	fresh func() driver.Driver
	state []byte
	// Sent holds what the latest call made the driver send.
	Sent         []string
	Outcome      driver.Outcome
	observations []driver.Observation
}

// Start opens a conversation with drivers made by fresh.
func Start(t *testing.T, fresh func() driver.Driver) *Conversation {
	t.Helper()
	c := &Conversation{t: t, fresh: fresh, state: []byte("{}")}
	c.apply(driver.Driver.Start)
	return c
}

// Play gives the driver some lines.
func (c *Conversation) Play(lines ...string) *Conversation {
	c.t.Helper()
	c.Sent = nil
	for _, line := range lines {
		c.apply(func(d driver.Driver, step *driver.Step) { d.Line(step, []byte(line)) })
	}
	return c
}

// Stop asks the driver to stop.
func (c *Conversation) Stop() *Conversation {
	c.t.Helper()
	c.Sent = nil
	c.apply(driver.Driver.Stop)
	return c
}

// Decide answers one of the CLI's requests.
func (c *Conversation) Decide(key string, decision driver.Decision) *Conversation {
	c.t.Helper()
	c.Sent = nil
	c.apply(func(d driver.Driver, step *driver.Step) { d.Decide(step, key, decision) })
	return c
}

// Steer passes a message to the turn.
func (c *Conversation) Steer(message driver.Message) *Conversation {
	c.t.Helper()
	c.Sent = nil
	c.apply(func(d driver.Driver, step *driver.Step) { d.Steer(step, message) })
	return c
}

func (c *Conversation) apply(move func(driver.Driver, *driver.Step)) {
	c.t.Helper()
	d, step := c.fresh(), driver.Step{}
	if err := json.Unmarshal(c.state, d.State()); err != nil {
		c.t.Fatalf("restore the state: %v", err)
	}
	move(d, &step)
	c.state, c.Outcome = c.encode(d.State()), d.Outcome()
	c.observations = append(c.observations, step.Observations...)
	for _, input := range step.Inputs {
		c.Sent = append(c.Sent, string(c.encode(input)))
	}
}

func (c *Conversation) encode(value any) []byte {
	c.t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		c.t.Fatal(err)
	}
	return data
}

// WantSent checks that the latest call sent one message for each piece of text, holding it.
func (c *Conversation) WantSent(pieces ...string) {
	c.t.Helper()
	if len(c.Sent) != len(pieces) {
		c.t.Fatalf("sent %q, want messages holding %q", c.Sent, pieces)
	}
	for i, piece := range pieces {
		if !strings.Contains(c.Sent[i], piece) {
			c.t.Fatalf("sent %s, want it to hold %s", c.Sent[i], piece)
		}
	}
}

// WantError checks that the turn has failed with the code.
func (c *Conversation) WantError(code api.Code) {
	c.t.Helper()
	if !c.Outcome.Done || c.Outcome.Error == nil || c.Outcome.Error.Code != code {
		c.t.Fatalf("the outcome is %s, want the error %s", c.encode(c.Outcome), code)
	}
}

// Observed returns the observations of one type so far.
func Observed[T driver.Observation](c *Conversation) []T {
	var found []T
	for _, observation := range c.observations {
		if match, ok := observation.(T); ok {
			found = append(found, match)
		}
	}
	return found
}
