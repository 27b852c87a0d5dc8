// Package terminals admits viewers to agents' terminals. A ticket works once and
// briefly, and carries only the authority of whoever asked for it. Nothing here
// is stored, so a restart voids every ticket.
package terminals

import (
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
)

const (
	ticketLife = 30 * time.Second
	// maxTickets bounds one principal's unused tickets.
	maxTickets = 256
	// maxViewers bounds one terminal's, as each costs a process on its node.
	maxViewers = 16
)

// Pass is what a ticket stands for.
type Pass struct {
	AgentID string
	Holder  auth.Principal
	expires time.Time
}

// Door holds the tickets and counts the viewers. Its zero value is ready for use.
type Door struct {
	mu      sync.Mutex
	passes  map[string]Pass
	viewers map[string]int
}

// Issue returns a ticket for the agent's terminal.
func (d *Door) Issue(agentID string, holder auth.Principal, now time.Time) (api.TerminalTicket, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.passes == nil {
		d.passes, d.viewers = map[string]Pass{}, map[string]int{}
	}
	maps.DeleteFunc(d.passes, func(_ string, pass Pass) bool { return !now.Before(pass.expires) })
	held := 0
	for _, pass := range d.passes {
		if pass.Holder.ID == holder.ID {
			held++
		}
	}
	if held >= maxTickets {
		return api.TerminalTicket{}, api.Errorf(api.CodeQueueFull, "%d tickets are unused; use them, or wait %s for them to lapse", held, ticketLife)
	}
	ticket := api.TerminalTicket{Ticket: rand.Text(), ExpiresAt: now.Add(ticketLife).UTC()}
	d.passes[ticket.Ticket] = Pass{AgentID: agentID, Holder: holder, expires: ticket.ExpiresAt}
	return ticket, nil
}

// Enter spends a ticket and counts its viewer in, until [Door.Leave].
func (d *Door) Enter(ticket string, now time.Time) (Pass, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pass, issued := d.passes[ticket]
	delete(d.passes, ticket)
	if !issued || !now.Before(pass.expires) {
		return Pass{}, api.Errorf(api.CodeInvalidToken, "this ticket is unknown, used or expired; ask for another")
	}
	if d.viewers[pass.AgentID] >= maxViewers {
		return Pass{}, api.Errorf(api.CodeLimitExceeded, "this terminal already has %d viewers; detach one", maxViewers)
	}
	d.viewers[pass.AgentID]++
	return pass, nil
}

// Leave counts a viewer out.
func (d *Door) Leave(pass Pass) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.viewers[pass.AgentID]--; d.viewers[pass.AgentID] == 0 {
		delete(d.viewers, pass.AgentID)
	}
}

// Viewers is the number attached to the agent's terminal.
func (d *Door) Viewers(agentID string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.viewers[agentID]
}
