package agents

import (
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
)

const (
	ticketLife = 30 * time.Second
	// maxTickets bounds one principal's unused tickets.
	maxTickets = 256
	// maxViewers bounds one terminal's, as each costs a process on its node.
	maxViewers = 16
)

// Admission is what a ticket stands for.
type Admission struct {
	// Terminal is the spawner's name for it: an agent's ID, or that of a take-over's terminal.
	Terminal string
	Holder   auth.Principal
	expires  time.Time
}

// TicketStore admits viewers to agents' terminals. A ticket works once and briefly, and
// carries only the authority of whoever asked for it. A restart voids every ticket. Its zero value is ready for use.
type TicketStore struct {
	mu      sync.Mutex
	passes  map[string]Admission
	viewers map[string]int
}

// Issue returns a ticket for a terminal.
func (s *TicketStore) Issue(terminal string, holder auth.Principal, now time.Time) (api.TerminalTicket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.passes == nil {
		s.passes, s.viewers = map[string]Admission{}, map[string]int{}
	}
	maps.DeleteFunc(s.passes, func(_ string, pass Admission) bool { return !now.Before(pass.expires) })
	held := 0
	for _, pass := range s.passes {
		if pass.Holder.ID == holder.ID {
			held++
		}
	}
	if held >= maxTickets {
		return api.TerminalTicket{}, api.Errorf(api.CodeQueueFull, "%d tickets are unused; use them, or wait %s for them to lapse", held, ticketLife)
	}
	ticket := api.TerminalTicket{Ticket: rand.Text(), ExpiresAt: now.Add(ticketLife).UTC()}
	s.passes[ticket.Ticket] = Admission{Terminal: terminal, Holder: holder, expires: ticket.ExpiresAt}
	return ticket, nil
}

// Redeem spends a ticket and counts its viewer in, until [TicketStore.Leave].
func (s *TicketStore) Redeem(ticket string, now time.Time) (Admission, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pass, issued := s.passes[ticket]
	delete(s.passes, ticket)
	if !issued || !now.Before(pass.expires) {
		return Admission{}, api.Errorf(api.CodeInvalidToken, "this ticket is unknown, used or expired; ask for another")
	}
	if s.viewers[pass.Terminal] >= maxViewers {
		return Admission{}, api.Errorf(api.CodeLimitExceeded, "this terminal already has %d viewers; detach one", maxViewers)
	}
	s.viewers[pass.Terminal]++
	return pass, nil
}

// Leave counts a viewer out.
func (s *TicketStore) Leave(pass Admission) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.viewers[pass.Terminal]--; s.viewers[pass.Terminal] == 0 {
		delete(s.viewers, pass.Terminal)
	}
}

// Viewers is the number attached to a terminal.
func (s *TicketStore) Viewers(terminal string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.viewers[terminal]
}
