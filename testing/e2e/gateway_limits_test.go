package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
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

	wantMentions(t, s.Ask(t, token, "codex", padding).WantError(t, api.CodeQueueFull).Message, "limits.request_body")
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
			wantMentions(t, s.Ask(t, token, string(p), script.Marker).WantError(t, api.CodeOutputTooLarge).Message, key)
			if !script.Request(t, 0).Abandoned(t) {
				t.Errorf("the model call went on past %s", key)
			}
			s.Ask(t, token, string(p), "hello").WantAnswer(t, scripted.DefaultText)
		}
	})
}
