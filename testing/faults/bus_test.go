//go:build system

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const busRun = "faults"

// member is an agent that only sleeps. The test runs its inbox tool for it.
type member struct {
	id  string
	env []string
}

func (w *world) prepareBus() (near, far *member) {
	w.Run(w.t, "bus", "run", "create", busRun)
	return w.launch("local", w.Suite), w.launch(w.far.Name, w.far.Suite)
}

func (w *world) launch(node string, on *suite.Suite) *member {
	w.Run(w.t, "agent", "profile", "add", "--node", node, "--name", node, "--adapter", "generic", "--workspace", on.Home.Dir, "--argv-json", `["/bin/sleep", "infinity"]`)
	m := &member{id: w.Run(w.t, "agent", "launch", node, "--run", busRun, "--yes")}
	for _, process := range on.Processes() {
		if slices.Contains(process.Env(), "FIREFLY_AGENT_ID="+m.id) {
			m.env = process.Env()
		}
	}
	return m
}

// tool counts every failure as passing, so that one which lasts shows as a timeout.
func (m *member) tool(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$FIREFLY_AGENT_TOOL" "$@"`, "sh"}, args...)...)
	cmd.Env, cmd.Stdin = m.env, strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return nil, api.Errorf(api.CodeUnavailable, "%v: %s", err, output)
	}
	return output, nil
}

// message sends the round's number, from the operator if there is no sender, and has the recipient read it.
func (w *world) message(from, to *member, round int) {
	time.Sleep(retryPause)
	text, key := fmt.Sprint("number ", round), fmt.Sprintf("%032x", round)
	stored := insist(w, "send "+text, func(ctx context.Context) (api.BusMessage, error) {
		if from == nil {
			return w.Client.SendBusMessage(ctx, busRun, api.SendBusMessage{Recipients: []string{to.id}, Text: text}, client.IdempotencyKey(key))
		}
		output, err := from.tool(ctx, fmt.Sprintf(`{"text":%q}`, text), "send", "--recipient", to.id, "--delivery", "inbox", "--idempotency-key", key)
		var sent struct{ Message *api.BusMessage }
		if err != nil || json.Unmarshal(output, &sent) != nil || sent.Message == nil {
			return api.BusMessage{}, api.Errorf(api.CodeUnavailable, "not stored yet: %s %v", output, err)
		}
		return *sent.Message, nil
	})
	if len(stored.Deliveries) == 0 {
		return
	}
	read := insist(w, "read "+text, func(ctx context.Context) ([]byte, error) { return to.tool(ctx, "", "read", stored.Deliveries[0].ID) })
	if !strings.Contains(string(read), fmt.Sprintf("%q", text)) {
		w.t.Errorf("%q arrived as %s", text, read)
	}
	w.count("message read")
}

// checkMessages wants each sender's numbers once each and in order, with receipts that have caught up.
func (w *world) checkMessages() {
	var messages []api.BusMessage
	suite.Eventually(w.t, "every receipt to say read", func() bool {
		messages = insist(w, "list the messages", func(ctx context.Context) ([]api.BusMessage, error) {
			return client.Collect(w.Client.BusMessages(ctx, busRun))
		})
		return w.t.Failed() || !slices.ContainsFunc(messages, func(m api.BusMessage) bool { return m.Deliveries[0].State != api.DeliveryRead })
	})
	next := map[string]int{}
	for _, message := range messages {
		if want := fmt.Sprint("number ", next[message.Sender]); message.Text != want {
			w.t.Fatalf("%s sent %q where %q belongs", message.SenderName, message.Text, want)
		}
		next[message.Sender]++
	}
	if len(messages) != w.counted("message read") {
		w.t.Errorf("%d messages are stored, and %d were read", len(messages), w.counted("message read"))
	}
}
