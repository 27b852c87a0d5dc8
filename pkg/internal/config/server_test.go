package config

import (
	"encoding/json"
	"testing"
)

// A running job's task holds its servers, and another release may be the one to read it.
func TestAStoredServerKeepsItsForm(t *testing.T) {
	const stored = `{"Command":"docs","Args":["-v"],"Env":{"KEY":"hush"},"URL":"","Headers":null}`
	var server MCPServer
	if err := json.Unmarshal([]byte(stored), &server); err != nil || server.Env["KEY"].Text != "hush" {
		t.Fatalf("got %+v, %v", server, err)
	}
	if again, err := json.Marshal(server); err != nil || string(again) != stored {
		t.Errorf("got %s, %v", again, err)
	}
}
