//go:build system

package tui_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

func TestOMPsToolHasEveryVerbAndABranchSuspends(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	a := launch(t, s, tui.Latest()[1], placement{name: "solo"})
	letter, err := s.Client.SendBusMessage(t.Context(), runName, api.SendBusMessage{Recipients: []string{a.id}, Text: "a quiet word"})
	must(t, err)
	a.awaitFate(t, letter.ID, api.DeliveryOnNode)

	calls := []struct{ arguments, want string }{
		{`"action":"peers"`, a.id},
		{`"action":"list"`, "a quiet word"},
		{`"action":"wait","timeout":"5s"`, "a quiet word"},
		{fmt.Sprintf(`"action":"read","id":%q`, letter.Deliveries[0].ID), "a quiet word"},
		{fmt.Sprintf(`"action":"send","recipients":["operator"],"reply_to":%q,"text":"heard"`, letter.ID), `"idempotency_key"`},
		{`"action":"send","recipients":["stranger"],"idempotency_key":"-k","text":"astray"`, "-k"},
		{`"action":"rejects"`, string(api.CodeNotFound)},
		{`"action":"rejected","id":"-k"`, "astray"},
	}
	var replies []scripted.Reply
	for _, call := range calls {
		replies = append(replies, scripted.Call("firefly_bus", "{"+call.arguments+"}"))
	}
	work := script(s, append(replies, scripted.Text("Done."))...)
	a.send(t, work.Marker)
	for i, call := range calls {
		if got := work.request(t, i+1).Last().Text; !strings.Contains(got, call.want) {
			t.Errorf("%s gave %s", call.arguments, got)
		}
	}
	a.awaitFate(t, letter.ID, api.DeliveryRead)
	if reply := awaitMessage(t, s, 2); reply.ReplyTo != letter.ID {
		t.Errorf("the reply is %+v", reply)
	}

	// A branch rewinds the session to a message that the person picks, and may keep its ID.
	a.awaitActivity(t, api.ActivityIdle)
	typed := script(s, scripted.Text("Heard you."))
	a.enter(t, typed.Marker)
	typed.request(t, 0)
	a.awaitActivity(t, api.ActivityIdle)
	a.enter(t, "/branch")
	suite.Eventually(t, "the list of messages", func() bool { return strings.Contains(a.shown(), "enter rewind") })
	a.press(t, "\x1b[A\r")
	a.awaitDirect(t, api.DirectSuspended)
	waiting := a.send(t, "after the branch")
	a.awaitFate(t, waiting, api.DeliveryOnNode)
	a.Run(t, "agent", "rebind", a.name)
	a.awaitFate(t, waiting, api.DeliveryIncluded)
}
