//go:build system

package system

import (
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/manual"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// Codex starts its servers without the variables that lead to the user's manager.
func TestMCPHostsStartTheUnitsAndRunAJob(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.install()
		// Unless told otherwise, Codex begins its turn without a server that is slow to start.
		g.dev(`mkdir -p ~/.config/systemd/user/firefly.service.d; cd $_
			printf '[Service]\nExecStartPre=sleep 4\n' >slow.conf; systemctl --user daemon-reload`)
		g.dev(". ~/.profile; cd\n" + manual.Read(t, "docs/mcp.md").Blocks("sh")[0])

		const submit, wait = "mcp__firefly__bridge_job_submit", "mcp__firefly__bridge_job_wait"
		for _, host := range []struct {
			name, flags string
			discover    []scripted.Reply
		}{
			{"claude", "--allowedTools mcp__firefly -p", []scripted.Reply{scripted.Call("ToolSearch", `{"query":"select:`+submit+`,`+wait+`"}`)}},
			{"codex", `exec --skip-git-repo-check -c mcp_servers.firefly.required=true -c 'mcp_servers.firefly.default_tools_approval_mode="approve"'`, nil},
		} {
			g.dev("firefly stop")
			replies := slices.Concat(host.discover, []scripted.Reply{
				scripted.Call(submit, `{"name":"`+host.name+`","prompt":"Run an errand"}`),
				scripted.Call(wait, `{"id":"`+host.name+`","timeout_seconds":50}`),
				scripted.Text("The errand is done."),
			})
			conversation := g.model.Script(replies[0], replies[1:]...)
			assert.Mentions(t, g.dev("cd; "+strings.Join([]string{".local/bin/" + host.name, host.flags, conversation.Marker}, " ")), "The errand is done.")
			assert.Mentions(t, conversation.Request(t, len(replies)-1).Last().Text, scripted.DefaultText)
			if g.mainPID("firefly") == "0" || g.processes("firefly serve") != "" {
				t.Fatalf("%s started, in place of the units:\n%s", host.name, g.processes("firefly"))
			}
		}
	})
}
