package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestLargeRequestsTogetherAreBounded(t *testing.T) {
	t.Parallel()
	opts := onlyCLIs(scripted.Codex)
	opts.Config = "[limits]\nrequest_body = \"1MiB\""
	s := suite.Start(t, opts)
	token, padding := s.Token(t), strings.Repeat("word ", 200_000)
	script := s.Model.Script(scripted.Hang())
	holding, leave := context.WithCancel(t.Context())
	defer leave()
	for i := range 4 {
		askLater(holding, s, token, suite.Chat("codex", script.Marker+padding))
		script.Request(t, i)
	}

	assert.Mentions(t, s.Ask(t, token, "codex", padding).WantError(t, api.CodeQueueFull).Message, "limits.request_body")
	small := suite.Chat("codex", "hello")
	small["bridge"] = suite.Object{"background": true}
	if got := s.Do(t, http.MethodPost, suite.ChatPath, token, small); got.Status != http.StatusAccepted {
		t.Errorf("a small request got %d %s", got.Status, got.Body)
	}
	leave()
	suite.Eventually(t, "room for a large request", func() bool { return s.Ask(t, token, "codex", padding).Status == http.StatusOK })
}

func TestFloodFromAWorkerFailsOnlyItsRequest(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		opts := onlyCLIs(p)
		opts.Config = "[limits]\nattempt_output = \"2MiB\"\nworker_line = \"1MiB\""
		s := suite.Start(t, opts)
		token, piece := s.Token(t), strings.Repeat("x", 600<<10)
		for key, flood := range map[string]scripted.Reply{
			"limits.attempt_output": scripted.Text(piece, piece, piece, piece).Then(scripted.Hang()),
			"limits.worker_line":    scripted.Text(piece + piece).Then(scripted.Hang()),
		} {
			script := s.Model.Script(flood)
			assert.Mentions(t, s.Ask(t, token, string(p), script.Marker).WantError(t, api.CodeOutputTooLarge).Message, key)
			if !script.Request(t, 0).Abandoned(t) {
				t.Errorf("the model call went on past %s", key)
			}
			s.Ask(t, token, string(p), "hello").WantAnswer(t, scripted.DefaultText)
		}
	})
}

// Each of these would take hundreds of times its size to decode.
func TestBodyOfTinyValuesIsRefusedUndecoded(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	token := s.Token(t)
	for path, values := range map[string]int{
		"/v1/bridge/bus/imports": 8192, "/v1/bridge/jobs": 8192, "/mcp": 8192,
		suite.ChatPath: 1 << 19, "/v1/responses": 1 << 19,
	} {
		body := `{"messages":[` + strings.Repeat("0,", values) + `0]}`
		assert.Mentions(t, s.Do(t, http.MethodPost, path, token, body).WantError(t, api.CodeLimitExceeded).Message, "JSON values", "limits.request_body")
	}

	message := api.BusMessage{ID: "msg_a", Sender: api.Operator, Text: "hello", Delivery: api.DeliverInbox, Deliveries: []api.Delivery{}}
	export := api.ImportBusRun{Run: api.BusRun{Name: "long", Members: []api.BusMember{}, Messages: 1000}}
	for i := range export.Run.Messages {
		message.ID = fmt.Sprint("msg_", i)
		export.Messages = append(export.Messages, message)
	}
	if run, err := s.Client.ImportBusRun(t.Context(), export); err != nil || run.Messages != export.Run.Messages {
		t.Errorf("the owner's import of a long run gave %+v: %v", run, err)
	}
}
