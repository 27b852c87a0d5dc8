//go:build system

package upgrade

import (
	"net/http"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// controllerWork involves no node but the controller.
func controllerWork() []work {
	return []work{
		{"tokens", tokens},
		{"key", keyedJob},
		{"failed", failedJob},
		{"response", storedResponse},
		{"audit", auditTrail},
	}
}

func (s site) newToken(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return printed[api.Token](t, s, append([]string{"token", "create", name}, flags...)...).Secret
}

func tokens(t *testing.T, s site) func(*testing.T) {
	narrow, revoked, replaced := s.newToken(t, "narrow", "--profile", "codex"), s.newToken(t, "revoked"), s.newToken(t, "rotated")
	s.Run(t, "token", "revoke", "revoked")
	rotated := printed[api.Token](t, s, "token", "rotate", "rotated").Secret
	variables := s.Run(t, "env")
	return func(t *testing.T) {
		for _, secret := range []string{narrow, rotated} {
			s.Ask(t, secret, "codex", s.Model.Script(scripted.Text("hello")).Marker).WantAnswer(t, "hello")
		}
		for _, secret := range []string{revoked, replaced} {
			s.Ask(t, secret, "codex", "hello").WantError(t, api.CodeInvalidToken)
		}
		s.Ask(t, narrow, "claude", "hello").WantError(t, api.CodeForbidden)
		s.Do(t, http.MethodGet, "/metrics", narrow, nil).WantError(t, api.CodeForbidden)
		wantEqual(t, "the output of firefly env", s.Run(t, "env"), variables)
	}
}

// keyedJob is repeated by the command, so what the command puts into the request must not change either.
func keyedJob(t *testing.T, s site) func(*testing.T) {
	script := s.Model.Script(scripted.Text("done"))
	submit := s.newProject(t).inWorktree("job", "submit", "--idempotency-key", s.name, script.Marker)
	id := s.Run(t, submit...)
	s.Run(t, "job", "wait", id)
	return func(t *testing.T) {
		wantEqual(t, "the repeated job", s.Run(t, submit...), id)
		wantEqual(t, "the requests to the model", len(script.Requests()), 1)
	}
}

func failedJob(t *testing.T, s site) func(*testing.T) {
	script := s.Model.Script(scripted.Error(http.StatusBadRequest, "not today"), scripted.Text("done"))
	s.Refused(t, "job", "submit", "--name", s.name, "--scratch", "--wait", script.Marker)
	return func(t *testing.T) {
		assert.Mentions(t, s.Run(t, "job", "show", s.name), "failed", "not today")
		assert.Mentions(t, s.DoAsOwner(t, http.MethodGet, "/v1/bridge/attention?limit=1000", nil).Body, `"kind":"failed","name":"`+s.name)
		s.Run(t, "job", "retry", s.name)
		s.Run(t, "job", "wait", s.name)
		wantEqual(t, "the result", s.Run(t, "job", "result", s.name), "done")
	}
}

func storedResponse(t *testing.T, s site) func(*testing.T) {
	token := s.newToken(t, s.name)
	script := s.Model.Script(scripted.Text("first answer"), scripted.Text("second answer"))
	var made struct {
		ID     string
		Output any
	}
	s.Do(t, http.MethodPost, "/v1/responses", token, suite.Object{"model": "bridge/codex", "input": script.Marker}).Decode(t, &made)
	return func(t *testing.T) {
		response := s.Do(t, http.MethodGet, "/v1/responses/"+made.ID, token, nil)
		assert.Mentions(t, response.Body, "first answer")
		var stored suite.Object
		response.Decode(t, &stored)
		wantEqual(t, "the stored output", stored["output"], made.Output)

		next := suite.Object{"model": "bridge/codex", "input": "more", "previous_response_id": made.ID}
		assert.Mentions(t, s.Do(t, http.MethodPost, "/v1/responses", token, next).Body, "second answer")
		if !script.Request(t, 1).Contains("first answer") {
			t.Error("the model did not get the stored conversation")
		}
	}
}

func auditTrail(t *testing.T, s site) func(*testing.T) {
	before := s.Run(t, "audit", "export")
	assert.Mentions(t, before, "token.create")
	return func(t *testing.T) {
		if after := s.Run(t, "audit", "export"); !strings.HasPrefix(after, before) {
			t.Errorf("the trail no longer begins with:\n%s\nIt is:\n%s", before, after)
		}
		s.Run(t, "audit", "verify")
	}
}
