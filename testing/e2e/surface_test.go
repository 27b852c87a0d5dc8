package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/surface"
)

// addKeys adds the keys of a JSON object, each with the type of its value.
func addKeys(t *testing.T, facts *surface.Facts, prefix, text string) {
	t.Helper()
	var object map[string]any
	assert.NoError(t, json.Unmarshal([]byte(text), &object))
	for key, value := range object {
		facts.Addf("%s key %s %T", prefix, key, value)
	}
}

// These answers have no type in pkg/api, and these routes no row in the table of operations.
func TestSurfaceOfTheRunningService(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs())
	var facts surface.Facts
	for _, command := range []string{"version", "env", "env --anthropic"} {
		addKeys(t, &facts, command+" --json", s.Run(t, append(strings.Fields(command), "--json")...))
	}

	initialize := suite.Object{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": suite.Object{
		"protocolVersion": "2025-06-18", "capabilities": suite.Object{}, "clientInfo": suite.Object{"name": "test", "version": "1"},
	}}
	tokens := map[string]string{"no token": ""}
	for _, scope := range []api.Scope{api.ScopeInfer, api.ScopeMetrics, api.ScopeJobsRead} {
		tokens["the scope "+string(scope)] = s.Token(t, scope)
	}
	for caller, token := range tokens {
		for route, body := range map[string]any{"GET /healthz": nil, "GET /metrics": nil, "POST /mcp": initialize} {
			method, path, _ := strings.Cut(route, " ")
			answer := s.Do(t, method, path, token, body, "Accept", "application/json, text/event-stream")
			mediaType, _, _ := strings.Cut(answer.Header.Get("Content-Type"), ";")
			facts.Addf("%s with %s answers %d %s", route, caller, answer.Status, mediaType)
		}
	}
	addKeys(t, &facts, "GET /healthz", s.Do(t, http.MethodGet, "/healthz", "", nil).Body)
	surface.Check(t, "service", facts)
}
