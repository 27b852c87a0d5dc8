package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// Each CLI is registered by the documented command, and hands a job to the other.
func TestRealCLIsSubmitAJobAndReadItsResult(t *testing.T) {
	t.Parallel()
	const submit, wait = "mcp__firefly__bridge_job_submit", "mcp__firefly__bridge_job_wait"
	for _, host := range []struct {
		cli, worker   scripted.Provider
		register, run []string
		discover      []scripted.Reply
	}{
		{
			cli: scripted.Claude, worker: scripted.Codex,
			register: []string{"mcp", "add", "--scope", "user", "firefly"}, run: []string{"--allowedTools", "mcp__firefly", "-p"},
			discover: []scripted.Reply{scripted.Call("ToolSearch", `{"query":"select:`+submit+`,`+wait+`"}`)},
		},
		{
			cli: scripted.Codex, worker: scripted.Claude,
			register: []string{"mcp", "add", "firefly"}, run: []string{"exec", "--skip-git-repo-check", "-c", "mcp_servers.firefly.required=true", "-c", `mcp_servers.firefly.default_tools_approval_mode="approve"`},
		},
	} {
		t.Run(string(host.cli), func(t *testing.T) {
			t.Parallel()
			s := suite.Start(t, suite.Options{})
			run := func(args ...string) string {
				cmd := s.Home.Command(t.Context(), host.cli, args...)
				output, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("%s %q: %v\n%s", host.cli, args, err, output)
				}
				return string(output)
			}
			// The suite's folders are not the default ones, so the server must be told of them.
			for _, variable := range s.Env {
				if strings.HasPrefix(variable, "XDG_") {
					host.register = append(host.register, "--env", variable)
				}
			}
			run(append(host.register, "--", filepath.Join(suite.BinDir(), "firefly"), "mcp")...)

			// The job's prompt holds no marker, which would take over the host's conversation.
			replies := slices.Concat(host.discover, []scripted.Reply{
				scripted.Call(submit, fmt.Sprintf(`{"name":"errand","profile":%q,"prompt":"Run an errand"}`, host.worker)),
				scripted.Call(wait, `{"id":"errand","timeout_seconds":600}`),
				scripted.Text("The errand is done."),
			})
			conversation := s.Model.Script(replies[0], replies[1:]...)
			output := run(append(host.run, conversation.Marker)...)
			if !strings.Contains(output, "The errand is done.") {
				t.Fatalf("the host printed:\n%s", output)
			}
			if read := conversation.Request(t, len(replies)-1).Last(); !strings.Contains(read.Text, scripted.DefaultText) {
				t.Errorf("the host's model read %q\nThe host printed:\n%s", read.Text, output)
			}
		})
	}
}
