package agents

import (
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
)

func TestTicketWorksOnceAndOnlyInTime(t *testing.T) {
	var store TicketStore
	now := time.Now()
	prompt, _ := store.Issue("agent", auth.Owner(), now)
	late, _ := store.Issue("agent", auth.Owner(), now)
	if pass, err := store.Redeem(prompt.Ticket, now); err != nil || pass.Terminal != "agent" || !pass.Holder.IsOwner() {
		t.Errorf("entered with %+v, %v", pass, err)
	}
	for ticket, at := range map[string]time.Time{prompt.Ticket: now, late.Ticket: late.ExpiresAt, "": now} {
		if _, err := store.Redeem(ticket, at); !api.HasCode(err, api.CodeInvalidToken) {
			t.Errorf("ticket %q gave %v", ticket, err)
		}
	}
}

func TestTicketsAndViewersAreBounded(t *testing.T) {
	var store TicketStore
	now, greedy := time.Now(), auth.Principal{ID: "greedy"}
	var tickets []string
	for ticket, err := store.Issue("agent", greedy, now); err == nil; ticket, err = store.Issue("agent", greedy, now) {
		tickets = append(tickets, ticket.Ticket)
	}
	if _, err := store.Issue("agent", auth.Owner(), now); len(tickets) != maxTickets || err != nil {
		t.Fatalf("one principal got %d tickets, and then another %v", len(tickets), err)
	}

	var pass Admission
	for _, ticket := range tickets[:maxViewers] {
		pass, _ = store.Redeem(ticket, now)
	}
	if _, err := store.Redeem(tickets[maxViewers], now); !api.HasCode(err, api.CodeLimitExceeded) {
		t.Errorf("a viewer too many got %v", err)
	}
	store.Leave(pass)
	if _, err := store.Redeem(tickets[maxViewers+1], now); err != nil || store.Viewers("agent") != maxViewers {
		t.Errorf("after one left: %v, with %d viewers", err, store.Viewers("agent"))
	}
}
