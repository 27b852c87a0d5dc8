package terminals

import (
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
)

func TestTicketWorksOnceAndOnlyInTime(t *testing.T) {
	var door Door
	now := time.Now()
	prompt, _ := door.Issue("agent", auth.Owner(), now)
	late, _ := door.Issue("agent", auth.Owner(), now)
	if pass, err := door.Enter(prompt.Ticket, now); err != nil || pass.AgentID != "agent" || !pass.Holder.IsOwner() {
		t.Errorf("entered with %+v, %v", pass, err)
	}
	for ticket, at := range map[string]time.Time{prompt.Ticket: now, late.Ticket: late.ExpiresAt, "": now} {
		if _, err := door.Enter(ticket, at); !api.HasCode(err, api.CodeInvalidToken) {
			t.Errorf("ticket %q gave %v", ticket, err)
		}
	}
}

func TestTicketsAndViewersAreBounded(t *testing.T) {
	var door Door
	now, greedy := time.Now(), auth.Principal{ID: "greedy"}
	var tickets []string
	for ticket, err := door.Issue("agent", greedy, now); err == nil; ticket, err = door.Issue("agent", greedy, now) {
		tickets = append(tickets, ticket.Ticket)
	}
	if _, err := door.Issue("agent", auth.Owner(), now); len(tickets) != maxTickets || err != nil {
		t.Fatalf("one principal got %d tickets, and then another %v", len(tickets), err)
	}

	var pass Pass
	for _, ticket := range tickets[:maxViewers] {
		pass, _ = door.Enter(ticket, now)
	}
	if _, err := door.Enter(tickets[maxViewers], now); !api.HasCode(err, api.CodeLimitExceeded) {
		t.Errorf("a viewer too many got %v", err)
	}
	door.Leave(pass)
	if _, err := door.Enter(tickets[maxViewers+1], now); err != nil || door.Viewers("agent") != maxViewers {
		t.Errorf("after one left: %v, with %d viewers", err, door.Viewers("agent"))
	}
}
