// Package bus tests the message bus through the shipped programs. Its agents only
// sleep, and each test runs their inbox tools as they would.
package bus

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

// crew is a suite with one run, called "run".
type crew struct {
	*suite.Suite
	tb testing.TB
	// profiles holds the nodes that have one.
	profiles map[string]bool
}

func newCrew(tb testing.TB, limits string) *crew {
	tb.Helper()
	s := suite.Start(tb, suite.Options{Providers: []scripted.Provider{}, Config: "[limits]\n" + limits})
	s.Run(tb, "bus", "run", "create", "run")
	return &crew{tb: tb, Suite: s, profiles: map[string]bool{}}
}

type agent struct {
	testing.TB
	id, tool string
}

// launch starts an agent with the owner's authority, or with a token's.
func (c *crew) launch(name, node string, token ...string) agent {
	c.tb.Helper()
	if !c.profiles[node] {
		c.profiles[node] = true
		c.Run(c.tb, "agent", "profile", "add", "--name", node, "--node", node, "--adapter", "generic", "--workspace", c.Home.Dir,
			"--argv-json", `["/bin/sh", "-c", "echo \"$FIREFLY_AGENT_TOOL\" > \"$FIREFLY_AGENT_ID\"; exec sleep 3600"]`)
	}
	request := api.LaunchAgent{Profile: node, Run: "run", Name: name}
	var launched api.Agent
	if len(token) > 0 {
		c.Do(c.tb, "POST", "/v1/bridge/agents", token[0], request).Decode(c.tb, &launched)
	} else {
		launched = must(c.Client.LaunchAgent(c.tb.Context(), request))(c.tb)
	}
	var tool []byte
	suite.Eventually(c.tb, name+" to start", func() bool {
		tool, _ = os.ReadFile(filepath.Join(c.Home.Dir, launched.ID))
		return len(tool) > 0
	})
	return agent{TB: c.tb, id: launched.ID, tool: strings.TrimSpace(string(tool))}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func (c *crew) messages() []api.BusMessage {
	return must(client.Collect(c.Client.BusMessages(c.tb.Context(), "run")))(c.tb)
}

// awaitStates waits until the run's deliveries, in order, are in these states.
func (c *crew) awaitStates(want string) {
	c.tb.Helper()
	suite.Eventually(c.tb, "the deliveries to be "+want, func() bool {
		var states []string
		for _, message := range c.messages() {
			for _, delivery := range message.Deliveries {
				states = append(states, string(delivery.State))
			}
		}
		return strings.Join(states, " ") == want
	})
}

// answer is whatever the tool may print.
type answer struct {
	ID, Name, Text, State, Detail string

	DeliveryID string `json:"delivery_id"`
	MessageID  string `json:"message_id"`
	ReplyTo    string `json:"reply_to"`
	SenderName string `json:"sender_name"`
	Message    api.BusMessage
	Error      api.Error
	Data       []answer
	NextCursor string `json:"next_cursor"`
}

func (a agent) command(stdin string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(a.Context(), a.tool, args...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), []string{}
	return cmd
}

// pipe runs the tool, and holds it to printing JSON and to failing exactly when it prints an error.
func (a agent) pipe(stdin string, args ...string) (got answer) {
	a.Helper()
	out, err := a.command(stdin, args...).Output()
	if decodeErr := json.Unmarshal(out, &got); decodeErr != nil || (err != nil) != (got.Error.Code != "") {
		a.Fatalf("%v printed %s: %v", args, out, errors.Join(err, decodeErr))
	}
	return got
}

func (a agent) call(args ...string) answer { return a.pipe("", args...) }

func (a agent) try(key, recipient, text string, flags ...string) answer {
	a.Helper()
	body := must(json.Marshal(map[string]string{"text": text}))(a)
	return a.pipe(string(body), append([]string{"send", "--idempotency-key", key, "--recipient", recipient}, flags...)...)
}

// send repeats a send until the controller has answered it.
func (a agent) send(key, recipient, text string, flags ...string) (got answer) {
	a.Helper()
	suite.Eventually(a, "an answer to "+key, func() bool {
		got = a.try(key, recipient, text, flags...)
		return got.State != "pending"
	})
	return got
}

// take waits for the next letter, and reads it.
func (a agent) take() answer {
	a.Helper()
	waiting := a.call("wait", "--timeout", "60s").Data
	if len(waiting) == 0 {
		a.Fatal("no letter came")
	}
	return a.call("read", waiting[0].DeliveryID)
}

func wantCode(tb testing.TB, got answer, want api.Code) {
	tb.Helper()
	if got.Error.Code != want {
		tb.Errorf("got %+v, want %s", got, want)
	}
}
